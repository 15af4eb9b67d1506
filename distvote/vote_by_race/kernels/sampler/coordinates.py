"""Coordinates in which the effects and the districts' covariance are nearly standard normal.

Districts know little each, so their standardised effects z are near their prior, moved by S B.
S is the likelihood's mean slope and B the districts' factor. A position holds z − S B, which has a
unit Jacobian and lets B move freely. Areas and fixed effects are whitened under a Gaussian stand-in
for the likelihood.
"""

from typing import NamedTuple

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.copying import copy_into
from distvote.kernels.dtypes import Floats
from distvote.vote_by_race.kernels.sampler import likelihood, tree
from distvote.vote_by_race.kernels.sampler.arrays import Model, State, Tuning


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
    factor, shift = _factor_and_shift(model, tuning, position)
    standardized = shift.copy()
    _add_to(standardized, 1.0, position.district)
    rows = likelihood.district_rows(model, values, values[0, terms:], standardized, factor)
    logits = likelihood.cell_logits(cells, rows)
    value = 0.0
    if with_value:
        unshifted, shifted = position.district.ravel(), standardized.ravel()
        value = likelihood.log_likelihood(cells, logits)
        value += (np.dot(unshifted, unshifted) - np.dot(shifted, shifted)) / 2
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
            by_term[district, term] = source[term] - tuning.district_slope[district, term]
            own[term] += source[term]
    for effect in range(len(position.fixed)):
        column, total = model.fixed_column[effect], 0.0
        for district in range(len(rows)):
            total += by_row[district, column] * model.covariates[district, effect]
        by_area[0, terms + effect] += total
    tree.ascend(whitening.areas, model.area_parent, by_area, gradient.area)
    np.dot(by_area[0, terms:], whitening.root.spread[0], gradient.fixed)
    np.dot(by_term, factor, gradient.district)
    # With G the likelihood's slope, `by_term` is G − S. The gradient by B is (G − S)ᵀ z + Sᵀ G B.
    by_factor = np.dot(by_term.T, standardized)
    by_standardized = shift
    _add_to(by_standardized, 1.0, gradient.district)
    _add_to(by_factor, 1.0, np.dot(tuning.district_slope.T, by_standardized))
    _factor_gradient(by_factor, model.scale_sd, position, gradient)
    return value


@kernel
def _factor_and_shift(model: Model, tuning: Tuning, position: Parts) -> tuple[Floats, Floats]:
    """The districts' factor B, and roughly the mean of their standardised effects given it."""
    scale = position.scale.copy()
    for term in range(model.terms):
        scale[term] *= model.scale_sd
    factor = likelihood.district_factor(scale, position.direction)
    return factor, np.dot(tuning.district_slope, factor)


@vector_kernel
def _add_to(total: Floats, multiple: float, values: Floats) -> None:
    target, source = total.ravel(), values.ravel()
    for at in range(len(target)):
        target[at] += multiple * source[at]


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
def position_of(
    model: Model, state: State, tuning: Tuning, whitening: Whitening, standardized: Floats
) -> Floats:
    flat = np.zeros(position_size(model))
    position, terms = parts_of(model, flat), model.terms
    copy_into(position.district, state.district_standardized)
    copy_into(position.direction, state.district_direction)
    for term in range(terms):
        position.scale[term] = state.district_scale[term] / model.scale_sd
    _add_to(position.district, -1.0, _factor_and_shift(model, tuning, position)[1])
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
def move_to(
    model: Model, state: State, tuning: Tuning, whitening: Whitening, position: Parts
) -> None:
    values = area_values(model, whitening, position)
    for area in range(len(values)):
        copy_into(state.area_sum[area], values[area, : model.terms])
    copy_into(state.district_standardized, position.district)
    _add_to(state.district_standardized, 1.0, _factor_and_shift(model, tuning, position)[1])
    copy_into(state.district_direction, position.direction)
    for effect in range(len(state.fixed)):
        state.fixed[effect] = values[0, model.terms + effect]
    for term in range(model.terms):
        state.district_scale[term] = position.scale[term] * model.scale_sd
