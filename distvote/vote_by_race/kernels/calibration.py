"""Finds the logit shifts that reproduce district results and group targets.

A cell's share is expit(logit + district_shift + the shifts of the targets that it belongs to).
The equations, expected votes = known votes, are the gradient of a convex function, so Newton's
method solves them. The districts' block of its Hessian is diagonal and is eliminated. Conjugate
gradients solve what remains, so the work grows only linearly with the number of targets.

Cells that belong to the same group and targets form a class. A cell's odds are the product of its
two patterns' odds and its class's shift, so the pass over all cells takes no exponential. Districts
lie last, so that it vectorises.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distvote.kernels import elementary
from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints

TOLERANCE = 1e-10
_MAX_STEPS = 120
# The logistic's curvature changes by at most a factor e within one logit, so such a step descends.
_LONGEST_STEP = 1.0
# Below this step the votes move in a straight line, to a twentieth of the tolerance.
_LINEAR_STEP = 1e-5
_RIDGE = 1e-13


class Electorate(NamedTuple):
    weights: Floats  # (cell, district)
    patterns: Floats  # (pattern, predictor)
    first_pattern: Ints  # of each cell
    second_pattern: Ints
    cell_class: Ints
    class_group: Ints
    target_of: Ints  # (table, class, district); the number of targets stands for none
    district_weight: Floats
    target_weight: Floats
    results: Floats  # each district's share, or empty if they are not known


class Solution(NamedTuple):
    """Of each draw, along the first axis. The stages are no, one-way and two-way calibration."""

    district_shift: Floats  # (draw, stage, district)
    target_shift: Floats  # (draw, target)
    group_votes: Floats  # (draw, stage, district, group)
    remainder_votes: Floats  # (draw, table): of the cells that a table leaves out
    solved: NDArray[np.bool_]


def solve_draws(
    electorate: Electorate, coefficients: np.ndarray, carried: Floats, goals: Floats
) -> Solution:
    """Calibrate `coefficients` (draw, district, predictor) to the shares `goals` (draw, target).

    The districts' shifts start from `carried` (draw, district), and stay there without results.
    """
    draws, districts = carried.shape
    solution = Solution(
        np.zeros((draws, 3, districts)),
        np.zeros(goals.shape),
        np.zeros((draws, 3, districts, electorate.class_group.max() + 1)),
        np.zeros((draws, len(electorate.target_of))),
        np.zeros(draws, bool),
    )
    carried, goals = (np.array(a, float, order="C") for a in (carried, goals))
    for draw in range(draws):
        logits = electorate.patterns @ coefficients[draw].T.astype(float)
        _solve_draw(electorate, logits, carried[draw], goals[draw], solution, draw)
    return solution


@vector_kernel
def _solve_draw(
    electorate: Electorate,
    logits: Floats,
    carried: Floats,
    goals: Floats,
    into: Solution,
    draw: int,
) -> None:
    odds, flat = logits, logits.ravel()
    for at in range(len(flat)):
        flat[at] = elementary.exp(flat[at])
    district_shift, target_shift = np.zeros(len(carried)), np.zeros(len(goals) + 1)
    moments = np.empty((2, len(electorate.class_group), len(carried)))
    _expected_votes(electorate, odds, district_shift, target_shift, moments)
    solved = True
    for stage in range(3):
        if stage == 1 and carried.any():
            district_shift += carried
            _expected_votes(electorate, odds, district_shift, target_shift, moments)
        if stage > 0:
            active = goals[: len(goals) if stage == 2 else 0]
            solved &= _newton(electorate, odds, active, district_shift, target_shift, moments)
        for district in range(len(carried)):
            into.district_shift[draw, stage, district] = district_shift[district]
            for kind, group in enumerate(electorate.class_group):
                into.group_votes[draw, stage, district, group] += moments[0, kind, district]
    for target in range(len(goals)):
        into.target_shift[draw, target] = target_shift[target]
    for table in range(len(electorate.target_of)):
        by_target = _by_target(electorate.target_of[table : table + 1], moments[0], len(goals))
        into.remainder_votes[draw, table] = by_target[-1]
    into.solved[draw] = solved


@vector_kernel
def _expected_votes(
    electorate: Electorate, odds: Floats, district_shift: Floats, target_shift: Floats, into: Floats
) -> None:
    """Σ w π and Σ w π (1 − π) over each class's cells: (2, class, district)."""
    factors = _by_class(electorate.target_of, district_shift, target_shift)
    flat = factors.ravel()
    for at in range(len(flat)):
        flat[at] = elementary.exp(flat[at])
    into.fill(0.0)
    for cell, kind in enumerate(electorate.cell_class):
        first, second = odds[electorate.first_pattern[cell]], odds[electorate.second_pattern[cell]]
        weights, factor = electorate.weights[cell], factors[kind]
        votes, curvature = into[0, kind], into[1, kind]
        for district in range(len(weights)):
            against = 1 / (1 + first[district] * second[district] * factor[district])
            in_favour = weights[district] * (1 - against)
            votes[district] += in_favour
            curvature[district] += in_favour * against


@kernel
def _newton(
    electorate: Electorate,
    odds: Floats,
    goals: Floats,
    district_shift: Floats,
    target_shift: Floats,
    moments: Floats,
) -> bool:
    """Move the shifts, and `moments` with them, until the equations hold. False if they cannot."""
    results, target_of = electorate.results, electorate.target_of
    for _ in range(_MAX_STEPS):
        votes, curvature = moments[0], moments[1]
        district_votes, district_curvature = _by_district(votes), _by_district(curvature)
        district_step, inverse = np.zeros(len(district_shift)), np.zeros(len(district_shift))
        error = 0.0
        for district in range(len(results)):
            weight = electorate.district_weight[district]
            miss = results[district] * weight - district_votes[district]
            inverse[district] = 1 / (district_curvature[district] + _RIDGE * weight)
            district_step[district] = miss * inverse[district]
            error = max(error, abs(miss) / weight)
        target_miss = _by_target(target_of, votes, len(target_shift) - 1)
        for target in range(len(goals)):
            weight = electorate.target_weight[target]
            target_miss[target] = goals[target] * weight - target_miss[target]
            error = max(error, abs(target_miss[target]) / weight)
        if error < TOLERANCE:
            return np.isfinite(district_votes.sum())
        target_step = np.zeros(len(target_shift))
        if len(goals):
            _joint_step(electorate, curvature, inverse, target_miss, district_step, target_step)
        longest = 0.0
        for change in _by_class(target_of, district_step, target_step).ravel():
            longest = max(longest, abs(change))
        _add(district_shift, min(1.0, _LONGEST_STEP / longest), district_step)
        _add(target_shift, min(1.0, _LONGEST_STEP / longest), target_step)
        if longest < _LINEAR_STEP:
            moved = _votes_moved(target_of, curvature, district_step, target_step)
            _add(votes.ravel(), 1.0, moved.ravel())
        else:
            _expected_votes(electorate, odds, district_shift, target_shift, moments)
    return False


@kernel
def _joint_step(
    electorate: Electorate,
    curvature: Floats,
    inverse: Floats,
    target_miss: Floats,
    district_step: Floats,
    target_step: Floats,
) -> None:
    """Newton's step by conjugate gradients, from one that already meets the districts' equations.

    Each direction moves the districts' shifts against the targets', so that those stay met.
    """
    target_of, count = electorate.target_of, len(target_step) - 1
    diagonal, residual = _by_target(target_of, curvature, count), target_miss
    moved = _votes_moved(target_of, curvature, district_step, target_step)
    _add(residual, -1.0, _by_target(target_of, moved, count))
    direction, scaled = np.zeros(count + 1), np.zeros(count + 1)
    first = previous = np.inf
    for iteration in range(2 * count + 10):
        for target in range(count):
            ridge = _RIDGE * electorate.target_weight[target]
            scaled[target] = residual[target] / (diagonal[target] + ridge)
        size = np.dot(scaled, residual)
        first = first if iteration else size
        if size <= 1e-10 * first:
            return
        for target in range(count):
            direction[target] = scaled[target] + size / previous * direction[target]
        against = _by_district(
            _votes_moved(target_of, curvature, np.zeros(len(inverse)), direction)
        )
        for district in range(len(against)):
            against[district] *= -inverse[district]
        image = _by_target(target_of, _votes_moved(target_of, curvature, against, direction), count)
        for target in range(count):
            image[target] += _RIDGE * electorate.target_weight[target] * direction[target]
        length, previous = size / np.dot(direction, image), size
        _add(target_step, length, direction)
        _add(district_step, length, against)
        _add(residual, -length, image)


@kernel
def _votes_moved(target_of: Ints, curvature: Floats, district: Floats, target: Floats) -> Floats:
    """How each class's votes change, to first order, with these steps."""
    moved = _by_class(target_of, district, target)
    for kind in range(len(moved)):
        for at in range(len(district)):
            moved[kind, at] *= curvature[kind, at]
    return moved


@kernel
def _by_class(target_of: Ints, district_shift: Floats, target_shift: Floats) -> Floats:
    """The whole shift of each class in each district."""
    total = np.zeros(target_of.shape[1:])
    for kind in range(len(total)):
        own = total[kind]
        _add(own, 1.0, district_shift)
        for table in range(len(target_of)):
            targets = target_of[table, kind]
            for district in range(len(own)):
                own[district] += target_shift[np.uint64(targets[district])]
    return total


@kernel
def _by_district(values: Floats) -> Floats:
    total = np.zeros(values.shape[1])
    for kind in range(len(values)):
        _add(total, 1.0, values[kind])
    return total


@kernel
def _by_target(target_of: Ints, values: Floats, count: int) -> Floats:
    """Sums of `values` (class, district) over each target, and last over none."""
    total, flat = np.zeros(count + 1), values.ravel()
    for table in range(len(target_of)):
        # Neighbours mostly share a target, and a running sum does not wait on memory.
        targets, current, running = target_of[table].ravel(), count, 0.0
        for at in range(len(flat)):
            if targets[at] != current:
                total[current] += running
                current, running = targets[at], 0.0
            running += flat[at]
        total[current] += running
    return total


@vector_kernel
def _add(total: Floats, multiple: float, values: Floats) -> None:
    for at in range(len(total)):
        total[at] += multiple * values[at]
