"""Calibration of each posterior draw, and the lazy cube of cell shares that it defines."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import SAMPLE, rechunk
from distvote.vote_by_race.methods.cells import with_cells
from distvote.vote_by_race.methods.constraints import cell_variables, constraints, group_variable
from distvote.vote_by_race.methods.model import VoteModel
lazy from distvote.vote_by_race.methods.solver import Solver

CALIBRATIONS = ("none", "one-way", "two-way")
_FEWEST_DISTRICTS_TO_CARRY = 5
BLOCK = 250
"""The draws that are calibrated together."""


def calibrate(
    model: VoteModel,
    posterior: xr.Dataset,
    voters: xr.DataArray,
    returns: xr.Dataset | None = None,
    targets: Sequence[pd.DataFrame] = (),
    *,
    reference: xr.DataTree | None = None,
    seed: int = 0,
) -> xr.DataTree:
    """Lazy results, laid out as a store's, from draws and what is known of the election.

    `voters` is by district and cell. `returns` has `yes` and `no` votes by district. Each table of
    `targets` has `share`, `se` and the columns that define a group. In place of `returns`,
    `reference` gives the calibrated results of another outcome, whose shifts carry over.

    >>> from distvote.vote_by_race import fit_vote_model, vote_model
    >>> survey = pd.DataFrame({"district": "A", "race": list("WWWBB"), "outcome": [1, 1, 0, 0, 0]})
    >>> model = vote_model(survey, pd.DataFrame(index=["A"]), {"race": ["W", "B"]})
    >>> voters = xr.DataArray([[80, 20]], {"district": ["A"], "race": ["W", "B"]})
    >>> returns = xr.Dataset({"yes": voters.sum("race") / 2, "no": voters.sum("race") / 2})
    >>> target = pd.DataFrame({"race": ["B"], "share": [0.1], "se": [0]})
    >>> results = calibrate(model, fit_vote_model(model), voters, returns, [target])
    >>> results["estimates/share"].sel(calibration="two-way", chain=0, draw=0).values.round(6)
    array([[0.6, 0.1]])
    """
    districts = model.areas.index
    if len(odd := districts.symmetric_difference(voters.indexes["district"])):
        raise InputError(f"The voters and the model differ on district {odd[0]!r}.", "Match them.")
    areas = {str(level): ("district", labels.to_numpy()) for level, labels in model.areas.items()}
    voters = voters.sel(district=list(districts)).assign_coords(areas)
    known = constraints(model.cell_design, voters, returns, targets)
    Solver(known).check_reach()
    posterior = posterior.sel(district=list(districts)).chunk(chain=1, draw=BLOCK)
    carried = None
    if reference is not None:
        if returns is not None or "result" not in reference["constant_data"]:
            raise InputError(
                "A reference is an outcome with returns that stands in for one without.",
                "Give this outcome's returns, or a reference that was calibrated to its own.",
            )
        theirs = reference["posterior"].to_dataset()["coefficients"]
        shift = reference["shifts"].to_dataset()["district_shift"].sel(calibration="one-way")
        means = [
            draws.mean(SAMPLE).compute() for draws in (posterior["coefficients"], theirs, shift)
        ]
        carried = carry_shifts(
            means[0], known, means[1], reference["constant_data"].to_dataset(), means[2]
        )
        carried = carried.sel(district=list(districts))
    shifts, estimates = calibrate_draws(posterior["coefficients"], known, seed, carried)
    groups = {
        "posterior": posterior,
        "constant_data": known.assign(respondents=model.respondents),
        "shifts": shifts.merge(stated_targets(known), compat="override"),
        "estimates": estimates.assign(voters=group_voters(known)),
    }
    return with_cells(xr.DataTree.from_dict(groups))


def stated_targets(known: xr.Dataset) -> xr.Dataset:
    """The targets as given, which are kept beside those used."""
    return known[[name for name in ("target_given", "target_se") if name in known]].drop_attrs()


def group_voters(known: xr.Dataset) -> xr.DataArray:
    """The weights by district and group."""
    weight = known["weight"]
    return weight.sum([name for name in cell_variables(weight) if name != group_variable(weight)])


def calibrate_draws(
    coefficients: xr.DataArray, known: xr.Dataset, seed: int, carried: xr.DataArray | None = None
) -> tuple[xr.Dataset, xr.Dataset]:
    """Each draw's shifts, and its shares by district and group. Lazy if `coefficients` are.

    A draw's targets depend on `seed` and its own labels, so not on how the draws are chunked.
    """
    solver, voters = Solver(known), group_voters(known)
    group, has_targets = group_variable(known["weight"]), "target" in known.dims
    stages = np.flatnonzero([True, "result" in known or carried is not None, has_targets])
    divisor = voters.where(voters > 0).to_numpy()
    left_out = np.empty(0)
    if has_targets:
        untargeted = known["weight"].where(known["target_of"] < 0).sum(known["weight"].dims)
        left_out = untargeted.where(untargeted > 0).to_numpy()

    def block(rows: np.ndarray, start: np.ndarray, *labels: np.ndarray) -> tuple[np.ndarray, ...]:
        shape = rows.shape[:-2]
        seeds = np.stack(np.broadcast_arrays(seed, *labels), axis=-1).reshape(-1, 3)
        start = np.broadcast_to(start, rows.shape[:-1]).reshape(len(seeds), -1)
        solution, used, redraws = solver.solve(rows.reshape(-1, *rows.shape[-2:]), start, seeds)
        parts = [solution.group_votes[:, stages] / divisor, solution.district_shift[:, stages]]
        if has_targets:
            parts += [solution.target_shift, used, solution.remainder_votes / left_out, redraws]
        return tuple(part.reshape(*shape, *part.shape[1:]) for part in parts)

    outputs = {
        "share": ["calibration", "district", group],
        "district_shift": ["calibration", "district"],
    }
    if has_targets:
        outputs |= {"target_shift": ["target"], "target_used": ["target"]}
        outputs |= {"remainder": ["target_table"], "redraws": []}
    if coefficients.chunks is not None:
        coefficients = rechunk(coefficients, {"district": -1, "predictor": -1})
    new_labels = {
        str(dim): known[dim].variable
        for dim in (group, "target", "target_table")
        if dim in known.dims
    }
    new_labels["calibration"] = xr.Variable("calibration", np.array(CALIBRATIONS, object)[stages])
    arrays = xr.apply_ufunc(
        block,
        coefficients,
        xr.zeros_like(known["district"], float) if carried is None else carried,
        coefficients["chain"],
        coefficients["draw"],
        input_core_dims=[["district", "predictor"], ["district"], [], []],
        output_core_dims=list(outputs.values()),
        dask="parallelized",
        output_dtypes=[np.int64 if name == "redraws" else float for name in outputs],
        dask_gufunc_kwargs={"output_sizes": {dim: len(v) for dim, v in new_labels.items()}},
        keep_attrs=False,
    )
    both = xr.Dataset(dict(zip(outputs, arrays, strict=True)), new_labels)
    both = both.assign_coords(known["district"].coords).transpose(
        "calibration", "chain", "draw", ...
    )
    return both.drop_vars(["share", group]), both[["share"]]


def carry_shifts(
    coefficients: xr.DataArray,
    known: xr.Dataset,
    reference: xr.DataArray,
    reference_known: xr.Dataset,
    reference_shift: xr.DataArray,
) -> xr.DataArray:
    """The district shifts of an outcome with no results, with their `slope` as an attribute.

    They are the reference outcome's one-way shifts, times the slope of this outcome's district
    effects on the reference's. A district's effect is its logit for the average voter. All
    arguments are posterior means: the two fits are independent, so pairing their draws would
    flatten the slope and add one's noise to the other's.
    """
    check_enough_to_carry(known.sizes["district"])
    effects = []
    for means, given in ((coefficients, known), (reference, reference_known)):
        composition = given["weight"].sum("district")
        average = given["cell_design"].weighted(composition).mean(composition.dims)
        effect = xr.dot(means, average, dim="predictor")
        effects.append(effect - effect.mean("district"))
    slope = float((effects[0] * effects[1]).sum() / (effects[1] ** 2).sum())
    return (slope * reference_shift).reset_coords(drop=True).assign_attrs(slope=slope)


def check_enough_to_carry(districts: int) -> None:
    if districts < _FEWEST_DISTRICTS_TO_CARRY:
        raise InputError(
            f"{districts} districts are too few to tell how two outcomes covary.",
            f"Remove the reference, or use at least {_FEWEST_DISTRICTS_TO_CARRY} districts.",
        )
