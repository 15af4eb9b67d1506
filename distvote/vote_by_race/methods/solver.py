"""Calibrates arrays of draws: draws each one's targets, reconciles them, and solves."""

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.special import expit, logit

from distvote.errors import InputError, RunError
from distvote.vote_by_race.kernels.calibration import Electorate, Solution, solve_draws
from distvote.vote_by_race.kernels.patterns import split_design
from distvote.vote_by_race.methods.constraints import group_variable

MAX_DISAGREEMENT = 0.1
_MAX_REDRAWS = 200
_RECONCILING_STEPS = 50
_EXACT_MOBILITY = 1e-8


class Solver:
    """The equations of one set of `constraints`."""

    def __init__(self, known: xr.Dataset) -> None:
        self.known = known
        self.electorate = _electorate(known)
        self.given, self.se = (
            known[name].to_numpy() if name in known else np.empty(0)
            for name in ("target_given", "target_se")
        )
        self.class_weight = np.zeros(self.electorate.target_of.shape[1:])
        np.add.at(self.class_weight, self.electorate.cell_class, self.electorate.weights)
        self.ties, self.tied_votes = self._ties()
        self.moves = self.ties * self._mobility()[:, None]

    def solve(
        self, coefficients: np.ndarray, carried: np.ndarray, seeds: np.ndarray
    ) -> tuple[Solution, np.ndarray, np.ndarray]:
        """The solution, the targets used and how often they were redrawn, with draws first.

        Targets drawn out of reach are redrawn, which conditions them on the districts' results.
        """
        generators = [np.random.default_rng(seed) for seed in seeds if self.se.any()]
        used = self._draw_targets(generators, len(seeds))
        solution = solve_draws(self.electorate, coefficients, carried, used)
        redraws = np.zeros(len(seeds), np.int64)
        while len(left := np.flatnonzero(~solution.solved)):
            if not generators:
                raise RunError(
                    "A draw's logits are too extreme to calibrate.", "Use tighter priors."
                )
            if redraws.max() == _MAX_REDRAWS:
                raise InputError(
                    "The targets' standard errors put nearly all their draws out of reach.",
                    "Use smaller standard errors, or fewer targets.",
                )
            redraws[left] += 1
            used[left] = self._draw_targets([generators[draw] for draw in left], len(left))
            again = solve_draws(self.electorate, coefficients[left], carried[left], used[left])
            for whole, part in zip(solution, again, strict=True):
                whole[left] = part
        return solution, used, redraws

    def _draw_targets(self, generators: list[np.random.Generator], draws: int) -> np.ndarray:
        if not generators:
            return np.tile(self.reconcile(logit(self.given)), (draws, 1))
        spread = self.se / (self.given * (1 - self.given))
        return np.array(
            [self.reconcile(rng.normal(logit(self.given), spread)) for rng in generators]
        )

    def reconcile(self, logits: np.ndarray) -> np.ndarray:
        """Targets that agree with the results and each other, moved along their ties.

        Where every group has a target, the one tie is their total, and the move is a common shift.
        """
        weight, ties, moves = self.electorate.target_weight, self.ties, self.moves
        for _ in range(_RECONCILING_STEPS if ties.size else 0):
            shares = expit(logits)
            curvature = ties.T @ (moves * (weight * shares * (1 - shares))[:, None])
            step = moves @ np.linalg.solve(curvature, self.tied_votes - ties.T @ (weight * shares))
            longest = np.abs(step).max()
            logits = (logits + step / max(1, longest)).clip(-20, 20)
            if longest < 1e-8:
                break
        return expit(logits)

    def _mobility(self) -> np.ndarray:
        """How readily each target gives way in a tie: by its variance, as in Gaussian conditioning.

        A table's targets share one value, so that they move by a common shift. Exact ones move
        only in a tie that has no others.
        """
        mobility = self.se**2 * self.electorate.target_weight / (self.given * (1 - self.given))
        for table in self.electorate.target_of:
            noisy = np.intersect1d(table, np.flatnonzero(self.se))
            mobility[noisy] = mobility[noisy].sum() / max(1, len(noisy))
        return (mobility / (mobility.max(initial=0) or 1)).clip(_EXACT_MOBILITY)

    def _ties(self) -> tuple[np.ndarray, np.ndarray]:
        """The combinations of the targets' votes that no shift can change, and their values."""
        electorate, count = self.electorate, len(self.given)
        if not count:
            return np.empty((0, 0)), np.empty(0)
        kind, district = np.nonzero(self.class_weight)
        targets = sum(
            _indicators(table[kind, district], count + 1) for table in electorate.target_of
        )
        targets = sparse.csc_array(targets)[:, :count]
        overlap, implied = (targets.T @ targets).toarray(), np.zeros(count)
        if len(electorate.results):
            districts = _indicators(district, len(electorate.results))
            shared = (districts.T @ targets).toarray()
            per_class = shared / districts.sum(axis=0)[:, None]
            overlap -= shared.T @ per_class
            implied = (electorate.results * electorate.district_weight) @ per_class
        values, vectors = np.linalg.eigh(overlap)
        ties = vectors[:, values < 1e-7]
        return ties, implied @ ties

    def check_reach(self) -> None:
        """Refuse targets that no shifts can reach. That depends on the weights alone."""
        if not len(self.given):
            return
        used, (low, high) = self.reconcile(logit(self.given)), self._ranges()
        # Tied targets are judged as they will be used, unless that is far from what was given.
        moved = np.abs(used - self.given) - 2 * self.se
        judged = used if moved.max() <= MAX_DISAGREEMENT else self.given
        is_open = high - low > 1e-9
        if (outside := is_open & ((judged <= low) | (judged >= high))).any():
            at = int(outside.argmax())
            raise InputError(
                f"{self._describe(at)} is out of reach: the districts' results allow only "
                f"{low[at]:.3f} to {high[at]:.3f}.",
                "Check that it is the share of the outcome's `yes` side, in the same election.",
            )
        if moved.max() > MAX_DISAGREEMENT:
            at = int(moved.argmax())
            raise InputError(
                f"{self._describe(at)} would have to move to {used[at]:.3f} for the targets to "
                "add up to the results and to each other.",
                "Check that they are shares of the outcome's `yes` side, or remove a target.",
            )
        districts = len(self.electorate.district_weight)
        flat = np.zeros((1, districts, self.electorate.patterns.shape[1]))
        solution = solve_draws(self.electorate, flat, np.zeros((1, districts)), used[None])
        if not solution.solved[0]:
            raise self._conflict(used, int(np.abs(solution.target_shift[0] * is_open).argmax()))

    def _ranges(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and greatest share of each target, given the districts' results alone."""
        electorate, count = self.electorate, len(self.given)
        if not len(electorate.results):
            return np.zeros(count), np.ones(count)
        size = np.zeros((count + 1, len(electorate.results)))
        for table in electorate.target_of:
            np.add.at(size, (table, np.arange(size.shape[1])), self.class_weight)
        yes = electorate.results * electorate.district_weight
        least = (size[:count] - (electorate.district_weight - yes)).clip(0).sum(axis=1)
        most = np.minimum(size[:count], yes).sum(axis=1)
        return least / electorate.target_weight, most / electorate.target_weight

    def _conflict(self, used: np.ndarray, suspect: int) -> InputError:
        """Name a target, and its range given the others if a table's remainder is the cause."""
        electorate, weight = self.electorate, self.electorate.target_weight
        for table in electorate.target_of if len(electorate.results) else ():
            own = np.setdiff1d(table, [len(used)])
            rest = electorate.district_weight.sum() - weight[own].sum()
            rest_yes = electorate.results @ electorate.district_weight - weight[own] @ used[own]
            if self.class_weight[table == len(used)].any() and not 0 < rest_yes < rest:
                at = int(own[weight[own].argmax()])
                low, high = (used[at] + np.array([rest_yes - rest, rest_yes]) / weight[at]).clip(
                    0, 1
                )
                return InputError(
                    f"{self._describe(at)} is out of reach: it leaves the voters with no target a "
                    f"share of {rest_yes / rest:.2f}. Beside the other targets it must lie "
                    f"between {low:.3f} and {high:.3f}.",
                    "Correct it, or give every group a target, so that all share the difference.",
                )
        return InputError(
            f"{self._describe(suspect)} cannot be reached together with the other targets.",
            "Remove one of the targets that overlap it.",
        )

    def _describe(self, target: int) -> str:
        table = int((self.electorate.target_of == target).any(axis=(1, 2)).argmax())
        source, label = (
            self.known.attrs["target_sources"][table],
            self.known["target"][target].item(),
        )
        return f"{source}: the target of {self.given[target]:g} for {label}"


def _indicators(labels: np.ndarray, count: int) -> sparse.csr_array:
    rows = np.arange(len(labels))
    return sparse.csr_array((np.ones(len(labels)), (rows, labels)), (len(labels), count))


def _electorate(known: xr.Dataset) -> Electorate:
    weight = known["weight"]
    districts, count = weight.sizes["district"], known.sizes.get("target", 0)
    weights = np.array(weight.to_numpy().reshape(districts, -1).T, float, order="C")
    group = np.indices(weight.shape[1:])[weight.dims.index(group_variable(weight)) - 1].ravel()
    target_of = np.empty((0, districts, len(weights)), np.int64)
    if count:
        target_of = known["target_of"].to_numpy().reshape(-1, districts, len(weights)) % (count + 1)
    classes: dict[tuple[int, bytes], int] = {}
    cell_class = np.array(
        [
            classes.setdefault((group[cell], target_of[..., cell].tobytes()), len(classes))
            for cell in range(len(weights))
        ],
        np.int64,
    )
    first = np.unique(cell_class, return_index=True)[1]
    target_weight = np.zeros(count + 1)
    for table in target_of:
        target_weight += np.bincount(table.T.ravel(), weights.ravel(), count + 1)
    return Electorate(
        weights,
        *split_design(np.array(known["cell_design"], float).reshape(len(weights), -1)),
        cell_class,
        group[first].astype(np.int64),
        np.array(target_of[..., first].transpose(0, 2, 1), np.int64, order="C"),
        weights.sum(axis=0),
        target_weight[:count],
        np.array(known["result"], float) if "result" in known else np.empty(0),
    )
