"""The Hamiltonian half of an iteration: every effect, and the districts' covariance, at once.

Pólya-Gamma weights overstate what is known of groups that vote nearly all one way, so Gibbs
steps alone move them slowly. This step uses the true likelihood. Districts know little each, so
their standardised effects are near their prior. Areas and fixed effects are whitened under a
Gaussian stand-in for the likelihood. The position is then nearly standard normal. That part of the
motion is an exact rotation (split HMC, Shahbaba et al. 2014), and only the remainder limits the
step size, so a few gradients cross the whole posterior.
"""

from typing import NamedTuple

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.copying import copy_into
from distvote.kernels.dtypes import Floats
from distvote.vote_by_race.kernels.sampler import likelihood, tree
from distvote.vote_by_race.kernels.sampler.arrays import Model, State, Tuning

MAX_STEPS = 64
_SHORTEST_TURN, _LONGEST_TURN = 1.7, 2.6  # Radians. A quarter turn gives an independent draw.


class Parts(NamedTuple):
    """Views of a flat position, momentum or gradient."""

    district: Floats
    area: Floats
    fixed: Floats
    scale: Floats
    direction: Floats


class Whitening(NamedTuple):
    areas: tree.Conditionals
    root: tree.Conditionals


@kernel
def parts_of(model: Model, flat: Floats) -> Parts:
    districts, fixed = model.covariates.shape
    terms, axes, areas = model.terms, model.terms + 1, len(model.area_parent)
    area_start = districts * axes
    fixed_start = area_start + areas * axes
    scale_start = fixed_start + fixed
    return Parts(
        flat[:area_start].reshape(districts, axes),
        flat[area_start:fixed_start].reshape(areas, axes),
        flat[fixed_start:scale_start],
        flat[scale_start : scale_start + terms],
        flat[scale_start + terms :].reshape(terms, axes),
    )


@kernel
def position_size(model: Model) -> int:
    districts, fixed = model.covariates.shape
    nodes = districts + len(model.area_parent) + model.terms
    return nodes * (model.terms + 1) + fixed + model.terms


@kernel
def _fixed_sd(model: Model, state: State, effect: int) -> float:
    is_spline = effect >= len(state.fixed) - model.spline_size
    return state.spline_scale[0] if is_spline else model.coefficient_sd


@kernel
def whiten(model: Model, state: State, tuning: Tuning) -> Whitening:
    """The conditionals of the areas and fixed effects under the stand-in, at the current scales."""
    terms, fixed = model.terms, len(state.fixed)
    precision, linear = tuning.precision.copy(), tuning.linear.copy()
    areas = tree.empty_conditionals(len(linear), terms, terms + 1, terms + fixed)
    for level in range(len(state.area_factor) - 1, -1, -1):
        members = (model.level_start[level], model.level_start[level + 1])
        factor = state.area_factor[level]
        tree.eliminate_level(precision, linear, factor, members, model.area_parent, areas)
    prior = np.zeros((fixed, fixed))
    for effect in range(fixed):
        prior[effect, effect] = _fixed_sd(model, state, effect)
    root = tree.empty_conditionals(np.int64(1), fixed, fixed, terms + fixed)
    tree.condition(precision[0], linear[0], prior, terms, root, np.int64(0))
    return Whitening(areas, root)


@kernel
def area_values(model: Model, whitening: Whitening, position: Parts) -> Floats:
    """Each area's summed effects, then the fixed effects: (area, term + fixed)."""
    values = np.zeros((len(model.area_parent), model.terms + len(position.fixed)))
    whitened = position.fixed.copy()
    for effect in range(len(whitened)):
        whitened[effect] += whitening.root.centre[0, effect]
    np.dot(whitening.root.spread[0], whitened, values[0, model.terms :])
    tree.descend(whitening.areas, model.area_parent, position.area, values)
    return values


@vector_kernel
def remainder(
    model: Model,
    tuning: Tuning,
    whitening: Whitening,
    position: Parts,
    gradient: Parts,
    with_value: bool,
) -> float:
    """The log posterior less the standard normal's, if asked for. Fills in its gradient."""
    terms, cells = model.terms, model.cells
    values = area_values(model, whitening, position)
    scale = position.scale.copy()
    for term in range(terms):
        scale[term] *= model.scale_sd
    factor = likelihood.district_factor(scale, position.direction)
    rows = likelihood.district_rows(model, values, values[0, terms:], position.district, factor)
    logits = likelihood.cell_logits(cells, rows)
    value = likelihood.log_likelihood(cells, logits) if with_value else 0.0
    by_row = likelihood.sum_into_rows(cells, likelihood.residuals(cells, logits), len(rows))

    by_area = np.zeros(values.shape)
    for area in range(model.district_parent.min(), len(values)):
        own, at, linear = by_area[area], values[area], tuning.linear[area]
        np.dot(tuning.precision[area], at, own)
        for entry in range(len(own)):
            value += at[entry] * (own[entry] / 2 - linear[entry])
            own[entry] -= linear[entry]
    by_term = np.empty((len(rows), terms))
    for district in range(len(rows)):
        own, source = by_area[model.district_parent[district]], by_row[district]
        for term in range(terms):
            by_term[district, term] = source[term]
            own[term] += source[term]
    for effect in range(len(position.fixed)):
        column, total = model.fixed_column[effect], 0.0
        for district in range(len(rows)):
            total += by_row[district, column] * model.covariates[district, effect]
        by_area[0, terms + effect] += total
    tree.ascend(whitening.areas, model.area_parent, by_area, gradient.area)
    np.dot(by_area[0, terms:], whitening.root.spread[0], gradient.fixed)
    np.dot(by_term, factor, gradient.district)
    _factor_gradient(np.dot(by_term.T, position.district), model.scale_sd, position, gradient)
    return value


@kernel
def _factor_gradient(by_factor: Floats, scale_sd: float, position: Parts, gradient: Parts) -> None:
    """From the gradient by B to those by its rows' lengths and raw directions."""
    for term in range(len(by_factor)):
        direction = position.direction[term]
        norm = np.sqrt(np.dot(direction, direction))
        along = np.dot(by_factor[term], direction) / norm
        gradient.scale[term] = scale_sd * along
        stretch = scale_sd * position.scale[term] / norm
        for axis in range(len(direction)):
            across = by_factor[term, axis] - along * direction[axis] / norm
            gradient.direction[term, axis] = stretch * across


@kernel
def _position(model: Model, state: State, whitening: Whitening, standardized: Floats) -> Floats:
    flat = np.zeros(position_size(model))
    position, terms = parts_of(model, flat), model.terms
    copy_into(position.district, state.district_standardized)
    copy_into(position.direction, state.district_direction)
    for term in range(terms):
        position.scale[term] = state.district_scale[term] / model.scale_sd
    inherited, fixed = np.zeros(terms + len(state.fixed)), state.fixed.copy()
    for effect in range(len(fixed)):
        fixed[effect] /= _fixed_sd(model, state, effect)
    tree.noise_for(whitening.root, np.int64(0), fixed, inherited, position.fixed)
    for effect in range(len(fixed)):
        inherited[terms + effect] = state.fixed[effect]
    for area in range(1, len(standardized)):
        for term in range(terms):
            inherited[term] = state.area_sum[model.area_parent[area], term]
        tree.noise_for(whitening.areas, area, standardized[area], inherited, position.area[area])
    return flat


@kernel
def _move_to(model: Model, state: State, whitening: Whitening, position: Parts) -> None:
    values = area_values(model, whitening, position)
    for area in range(len(values)):
        copy_into(state.area_sum[area], values[area, : model.terms])
    copy_into(state.district_standardized, position.district)
    copy_into(state.district_direction, position.direction)
    for effect in range(len(state.fixed)):
        state.fixed[effect] = values[0, model.terms + effect]
    for term in range(model.terms):
        state.district_scale[term] = position.scale[term] * model.scale_sd


@kernel
def _motion(model: Model, tuning: Tuning, step: float) -> Floats:
    """Each coordinate's angle per step, with its cosine and sine: (3, coordinate)."""
    motion = np.empty((3, position_size(model)))
    motion[0], motion[1], motion[2] = step, np.cos(step), np.sin(step)
    # Not a comprehension: numba then takes the writes through these views for dead code.
    angle = parts_of(model, motion[0])
    cosine, sine = parts_of(model, motion[1]), parts_of(model, motion[2])
    for term in range(model.terms):
        turn = angle.scale[term] = step * tuning.scale_frequency[term]
        cosine.scale[term], sine.scale[term] = np.cos(turn), np.sin(turn)
        turn = angle.direction[term] = step * tuning.direction_frequency[term]
        cosine.direction[term], sine.direction[term] = np.cos(turn), np.sin(turn)
    return motion


@vector_kernel
def _kick(momentum: Floats, gradient: Floats, angle: Floats, share: float) -> None:
    for at in range(len(momentum)):
        momentum[at] += share * angle[at] * gradient[at]


@vector_kernel
def _rotate(position: Floats, momentum: Floats, cosine: Floats, sine: Floats) -> None:
    for at in range(len(position)):
        old = position[at]
        position[at] = cosine[at] * old + sine[at] * momentum[at]
        momentum[at] = cosine[at] * momentum[at] - sine[at] * old


@kernel
def hamiltonian_step(
    model: Model, state: State, tuning: Tuning, standardized: Floats, rng: np.random.Generator
) -> tuple[float, int]:
    """One trajectory from `state`. Returns its acceptance probability and its steps."""
    whitening = whiten(model, state, tuning)
    position = _position(model, state, whitening, standardized)
    momentum, gradient = np.empty(len(position)), np.zeros(len(position))
    for at in range(len(momentum)):
        momentum[at] = rng.standard_normal()
    turn = _SHORTEST_TURN + (_LONGEST_TURN - _SHORTEST_TURN) * rng.random()
    steps = int(np.ceil(turn / tuning.step_size[0]))
    motion = _motion(model, tuning, turn / steps)
    steps = min(steps, MAX_STEPS)

    where, slope = parts_of(model, position), parts_of(model, gradient)
    log_ratio = (np.dot(position, position) + np.dot(momentum, momentum)) / 2
    for step in range(steps + 1):
        at_an_end = step == 0 or step == steps
        value = remainder(model, tuning, whitening, where, slope, at_an_end)
        _kick(momentum, gradient, motion[0], 0.5 if at_an_end else 1.0)
        if at_an_end:
            log_ratio += value if step else -value
        if step < steps:
            _rotate(position, momentum, motion[1], motion[2])
    log_ratio -= (np.dot(position, position) + np.dot(momentum, momentum)) / 2
    acceptance = np.exp(min(log_ratio, 0.0)) if np.isfinite(log_ratio) else 0.0
    if rng.random() < acceptance:
        _move_to(model, state, whitening, where)
    return acceptance, steps
