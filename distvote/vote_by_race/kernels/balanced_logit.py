"""A multinomial logit whose predictions for each district's population match a known margin.

For district j, with P(z | x) = softmax(0, design[x] @ β) and a N(0, prior_scale²) penalty:

    minimise    −Σ_xz counts[x, z] · log P(z | x) + ‖β‖² / (2 · prior_scale²)
    subject to  ‖ Σ_x population[j, x] · P(· | x) − margin[j] ‖₁ ≤ tolerance

The solver is sequential quadratic programming with the exact Hessian, on many districts at once.
The constraint sees β only through a handful of category shares, so each quadratic subproblem
reduces to finding the nearest point of a small polytope.

Shapes: design (cell, term); counts (cell, category); population (district, cell);
margin (district, category); β (district, category − 1, term). Probabilities are held as
(district, category, cell), so that sums over categories run along whole rows.
"""

from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv
from scipy.optimize import nnls

from distvote.kernels.dtypes import Floats

MAX_STEPS = 500
MAX_HALVINGS = 40
MAX_LOGIT_STEP = 3.0
"""Farther than this, the linearised margin says little."""
DECREMENT_TOLERANCE = 1e-9
MARGIN_TOLERANCE = 1e-10
BLOCK_FLOATS = 250_000
"""Districts are solved in blocks whose Hessians stay in the processor's cache."""


class BalancedFit(NamedTuple):
    probabilities: Floats
    """(district, cell, category). Exactly 0 for a category whose margin is 0."""
    log_likelihood: Floats
    converged: NDArray[np.bool_]


@dataclass(frozen=True)
class _Problem:
    design: Floats
    products: Floats
    """(cell, term²): each cell's outer product, which turns Hessians into one matrix product."""
    counts: Floats
    """(category, cell)"""
    precision: float
    population: Floats
    margin: Floats
    tolerance: Floats

    def districts(self, which: NDArray) -> _Problem:
        return replace(
            self,
            population=self.population[which],
            margin=self.margin[which],
            tolerance=self.tolerance[which],
        )

    @property
    def present(self) -> NDArray[np.bool_]:
        """The categories that a district has: all of them where it has no margin."""
        return (self.margin > 0) | ~self.margin.any(axis=1, keepdims=True)


class _Point(NamedTuple):
    """What the solver needs to know about one β per district."""

    surveyed: Floats
    """The probabilities that the likelihood uses."""
    predicted: Floats
    """The same, among the categories that the district has."""
    log_likelihood: Floats
    loss: Floats
    residual: Floats
    violation: Floats


def fit_balanced_logit(
    design: Floats,
    counts: Floats,
    population: Floats,
    margin: Floats,
    tolerance: float | Floats,
    prior_scale: float,
) -> BalancedFit:
    """Fit every district, starting from the unconstrained optimum.

    Rows of `population` and `margin` sum to 1. A district whose rows are 0 has no constraint.
    """
    (districts, categories), (cells, terms) = margin.shape, design.shape
    problem = _Problem(
        design=design,
        products=(design[:, :, None] * design[:, None, :]).reshape(cells, -1),
        counts=np.ascontiguousarray(counts.T),
        precision=prior_scale**-2.0,
        population=population,
        margin=margin,
        tolerance=np.broadcast_to(tolerance, districts),
    )
    free = replace(
        problem,
        population=np.zeros((1, cells)),
        margin=np.zeros((1, categories)),
        tolerance=np.zeros(1),
    )
    start, _ = _solve(free, np.zeros((1, categories - 1, terms)))

    coefficients = np.repeat(start, districts, axis=0)
    converged = np.empty(districts, dtype=bool)
    blocks = min(districts, 1 + districts * start.size**2 // BLOCK_FLOATS)
    for block in np.array_split(np.arange(districts), blocks):
        coefficients[block], converged[block] = _solve(
            problem.districts(block), coefficients[block]
        )
    point = _evaluate(problem, coefficients)
    return BalancedFit(point.predicted.transpose(0, 2, 1), point.log_likelihood, converged)


def _solve(problem: _Problem, start: Floats) -> tuple[Floats, NDArray[np.bool_]]:
    """Take Newton steps, dropping each district from the batch as it converges."""
    solution, converged = start.copy(), np.zeros(len(start), dtype=bool)
    left, coefficients = np.arange(len(start)), start
    multipliers = np.zeros(problem.margin.shape)
    point = _evaluate(problem, coefficients)
    for _ in range(MAX_STEPS):
        step = _newton_step(problem, coefficients, point, multipliers)
        coefficients, point, length = _line_search(problem, coefficients, point, step)
        multipliers += length[:, None] * (step.multipliers - multipliers)
        solution[left] = coefficients
        done = (step.decrement < DECREMENT_TOLERANCE) & (point.violation < MARGIN_TOLERANCE)
        converged[left[done]] = True
        if done.all():
            break
        left, coefficients, multipliers = left[~done], coefficients[~done], multipliers[~done]
        problem, point = problem.districts(~done), _Point(*(part[~done] for part in point))
    return solution, converged


def _evaluate(problem: _Problem, coefficients: Floats) -> _Point:
    logits = np.zeros((len(coefficients), *problem.counts.shape))
    logits[:, 1:] = coefficients @ problem.design.T
    logits -= logits.max(axis=1, keepdims=True)
    odds = np.exp(logits)
    total = odds.sum(axis=1, keepdims=True)
    surveyed = predicted = odds / total
    if not (present := problem.present).all():
        odds = np.maximum(odds, np.finfo(float).tiny) * present[:, :, None]
        predicted = odds / odds.sum(axis=1, keepdims=True)
    log_likelihood = np.einsum("dzx,zx->d", logits - np.log(total), problem.counts)
    loss = problem.precision / 2 * (coefficients**2).sum(axis=(1, 2)) - log_likelihood
    residual = np.einsum("dzx,dx->dz", predicted, problem.population) - problem.margin
    violation = np.maximum(np.abs(residual).sum(axis=1) - problem.tolerance, 0)
    return _Point(surveyed, predicted, log_likelihood, loss, residual, violation)


class _Step(NamedTuple):
    direction: Floats
    multipliers: Floats
    decrement: Floats
    """direction' · Hessian · direction, in units of log-likelihood."""
    slope: Floats
    """Of the loss, along the direction."""
    residual_change: Floats
    """What the whole step would do to the residual, if the constraint were linear."""
    restore: Floats
    """(district, coefficient, category): the cheapest move that changes the residual by a unit."""


def _newton_step(
    problem: _Problem, coefficients: Floats, point: _Point, multipliers: Floats
) -> _Step:
    """Minimise the quadratic model subject to the linearised constraint.

    With Hessian W and Jacobian J, the free step would leave the residual r₀ = r − J W⁻¹ ∇loss.
    Ending at r instead costs ½ (r₀ − r)' S⁻¹ (r₀ − r), with S = J W⁻¹ J'.
    """
    districts, categories = problem.margin.shape
    surplus = point.surveyed * problem.counts.sum(axis=0) - problem.counts
    gradient = surplus[:, 1:] @ problem.design + problem.precision * coefficients
    gradient = gradient.reshape(districts, 1, -1)
    people = point.predicted * problem.population[:, None]
    response = people[:, :, None] * (np.eye(categories)[:, 1:, None] - point.predicted[:, None, 1:])
    jacobian = response.reshape(-1, len(problem.design)) @ problem.design
    jacobian = jacobian.reshape(districts, categories, -1)

    hessian = _lagrangian_hessian(problem, point, multipliers)
    solved = _solve_convexified(hessian, np.concatenate([gradient, jacobian], axis=1))
    free_step, levers = -solved[:, :, :1], solved[:, :, 1:]
    free_residual = point.residual + (jacobian @ free_step)[..., 0]

    whiten = _whitening(jacobian @ levers)
    residual = _nearest_allowed(free_residual, whiten, problem.present, problem.tolerance)
    inverse = whiten.mT @ whiten
    multipliers = inverse @ (free_residual - residual)[..., None]
    direction = free_step - levers @ multipliers
    slope, change = (gradient @ direction)[:, 0, 0], jacobian @ direction
    return _Step(
        direction=direction.reshape(coefficients.shape),
        multipliers=multipliers[..., 0],
        decrement=np.abs(slope + (multipliers * change).sum(axis=(1, 2))),
        slope=slope,
        residual_change=change[..., 0],
        restore=levers @ inverse,
    )


def _lagrangian_hessian(problem: _Problem, point: _Point, multipliers: Floats) -> Floats:
    """The Hessian of loss + multipliers · residual: (district, coefficient, coefficient)."""
    districts, free, terms = len(multipliers), len(problem.counts) - 1, problem.design.shape[1]
    surveyed, predicted = point.surveyed[:, 1:], point.predicted[:, 1:]
    expected = surveyed * problem.counts.sum(axis=0)
    centred = multipliers[:, 1:, None] - multipliers[:, None] @ point.predicted
    pull = predicted * centred * problem.population[:, None]
    cross = pull[:, :, None] * predicted[:, None]
    by_cell = -(expected[:, :, None] * surveyed[:, None] + cross + cross.transpose(0, 2, 1, 3))
    np.einsum("dzzx->dzx", by_cell)[...] += expected + pull
    blocks = by_cell.reshape(-1, len(problem.design)) @ problem.products
    hessian = blocks.reshape(districts, free, free, terms, terms).transpose(0, 1, 3, 2, 4)
    hessian = hessian.reshape(districts, free * terms, free * terms)
    np.einsum("dii->di", hessian)[...] += problem.precision
    return hessian


def _solve_convexified(hessians: Floats, rows: Floats) -> Floats:
    """W⁻¹ rows' for each district, with negative curvature flipped so that steps go downhill.

    NumPy's batched Cholesky cannot say which matrix failed, hence the loop.
    """
    solved = np.empty(rows.mT.shape)
    for district, (hessian, right) in enumerate(zip(hessians, rows.mT, strict=True)):
        _, solved[district], failed = dposv(hessian.T, right, lower=True)
        if failed:
            values, vectors = np.linalg.eigh(hessian)
            values = np.maximum(np.abs(values), 1e-10 * max(values[-1], 1))
            solved[district] = (vectors / values) @ (vectors.T @ right)
    return solved


def _whitening(covariance: Floats) -> Floats:
    """M such that M'M inverts S on the residuals that can occur.

    S is singular, because shares sum to 1 and absent categories stay at 0. Leaving out those and
    the most variable category keeps the tiny ones accurate.
    """
    variances = np.einsum("dzz->dz", covariance)
    kept = variances > 0
    kept[np.arange(len(kept)), variances.argmax(axis=1)] = False
    reduced = covariance * kept[:, :, None] * kept[:, None]
    np.einsum("dzz->dz", reduced)[...] = np.where(kept, variances * (1 + 1e-13), 1)
    return np.linalg.inv(np.linalg.cholesky(reduced)) * kept[:, None]


def _nearest_allowed(
    residuals: Floats, whiten: Floats, present: NDArray[np.bool_], tolerance: Floats
) -> Floats:
    """The nearest r to each residual with Σ r = 0 and ‖r‖₁ ≤ tolerance, in whitened distance.

    That set is the convex hull of the moves of tolerance / 2 from one category to another. The
    nearest point of a hull is a non-negative least-squares problem with one extra row of ones.
    """
    categories = residuals.shape[1]
    sizes = np.abs(residuals).sum(axis=1)
    outside = sizes > tolerance
    nearest = residuals.copy()
    if categories == 2 or not tolerance.any():  # a segment or a point
        nearest[outside] *= (tolerance[outside] / sizes[outside])[:, None]
        return nearest
    gains, loses = np.array(list(permutations(range(categories), 2))).T
    moves = (np.eye(categories)[:, gains] - np.eye(categories)[:, loses]) / 2
    corners = moves * (tolerance[:, None] * (present[:, gains] & present[:, loses]))[:, None]
    offsets = (whiten @ (corners - residuals[:, :, None]))[outside]
    offsets /= np.abs(offsets).max(axis=(1, 2), keepdims=True)
    systems = np.concatenate([offsets, np.ones((len(offsets), 1, len(gains)))], axis=1)
    target = np.eye(categories + 1)[-1]
    for district, system in zip(np.flatnonzero(outside), systems, strict=True):
        mixture = nnls(system, target)[0]
        nearest[district] = corners[district] @ mixture / mixture.sum()
    return nearest


def _line_search(
    problem: _Problem, coefficients: Floats, point: _Point, step: _Step
) -> tuple[Floats, _Point, Floats]:
    """Backtrack on loss + price · violation, along an arc that follows the curved constraint.

    On a straight line, the violation that curvature adds would reject good steps near the optimum.
    """
    price = np.ptp(step.multipliers, axis=1)  # twice the least that makes the penalty exact
    merit = point.loss + price * point.violation
    descent = np.minimum(step.slope - price * point.violation, 0)
    rounding = 1e-13 * (1 + np.abs(point.loss) + price)

    length = _longest_trusted(step.direction, problem.design)
    straight = length[:, None, None] * step.direction
    bend = _evaluate(problem, coefficients + straight).residual - point.residual
    bend -= length[:, None] * step.residual_change
    correction = -(step.restore @ bend[..., None]).reshape(coefficients.shape)
    correction *= _longest_trusted(correction, problem.design)[:, None, None]

    fraction = np.ones((len(length), 1, 1))
    for _ in range(MAX_HALVINGS):
        moved = coefficients + fraction * straight + fraction**2 * correction
        reached, taken = _evaluate(problem, moved), fraction[:, 0, 0] * length
        better = reached.loss + price * reached.violation <= merit + taken * descent / 10 + rounding
        if better.all():
            break
        fraction[~better] /= 2
    return moved, reached, taken


def _longest_trusted(direction: Floats, design: Floats) -> Floats:
    """The part of each direction, at most all of it, that moves no logit too far."""
    largest = np.abs(direction @ design.T).max(axis=(1, 2), initial=0)
    return MAX_LOGIT_STEP / np.maximum(largest, MAX_LOGIT_STEP)
