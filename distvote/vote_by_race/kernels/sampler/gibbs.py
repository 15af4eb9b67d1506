"""The Gibbs half of an iteration: the spline, and the levels above districts.

Given Pólya-Gamma weights ω, a cell's likelihood is exactly −½ ω η² + (successes − trials / 2) η.
Scales can then be drawn with their effects integrated out, and the effects after them.
"""

import numpy as np

from distvote.kernels.accelerate import kernel
from distvote.kernels.dtypes import Floats
from distvote.kernels.slice import slice_step_within
from distvote.vote_by_race.kernels.sampler import likelihood, tree
from distvote.vote_by_race.kernels.sampler.arrays import Model, State
from distvote.vote_by_race.kernels.sampler.covariance import update_covariance
from distvote.vote_by_race.kernels.sampler.polya_gamma import draw_polya_gamma

_SPLINE_WINDOW = 2.0  # In prior standard deviations.


@kernel
def gibbs_step(model: Model, state: State, rows: Floats, rng: np.random.Generator) -> Floats:
    """Update `state`, whose coefficients are `rows`. Returns each area's standardised effects."""
    cells = model.cells
    logits = likelihood.cell_logits(cells, rows)
    weights = draw_polya_gamma(cells.trials, logits, rng)
    slopes = np.empty(len(logits))
    for cell in range(len(logits)):
        slopes[cell] = cells.successes[cell] - cells.trials[cell] / 2 - weights[cell] * logits[cell]
    if model.spline_size:
        _update_spline(model, state, weights, slopes, rng)
    areas = len(model.area_parent)
    precision = likelihood.weighted_squares(
        cells, weights, model.district_parent, areas, model.terms
    )
    linear = np.empty((areas, model.terms))
    for area in range(areas):
        np.dot(precision[area], state.area_sum[area], linear[area])
    by_district = likelihood.sum_into_rows(cells, slopes, len(rows))
    for district in range(len(rows)):
        for term in range(model.terms):
            linear[model.district_parent[district], term] += by_district[district, term]
    return _update_areas(model, state, precision, linear, rng)


@kernel
def _update_areas(
    model: Model, state: State, precision: Floats, linear: Floats, rng: np.random.Generator
) -> Floats:
    """Going up, draw each level's covariance given its parents. Coming down, draw the effects."""
    areas, terms = linear.shape
    conditionals = tree.empty_conditionals(areas, terms, terms + 1, terms)
    for level in range(len(state.area_factor) - 1, -1, -1):
        factor = state.area_factor[level]
        start, stop = model.level_start[level], model.level_start[level + 1]
        inverse, score = np.empty((terms, terms, stop - start)), np.empty((terms, stop - start))
        for area in range(start, stop):
            message, message_linear = np.zeros((terms, terms)), np.zeros(terms)
            tree.condition(precision[area], linear[area], factor, np.int64(0), conditionals, area)
            tree.add_message(
                precision[area], linear[area], conditionals, area, message, message_linear
            )
            at_parent = np.dot(message, state.area_sum[model.area_parent[area]])
            for row in range(terms):
                score[row, area - start] = message_linear[row] - at_parent[row]
                for column in range(terms):
                    inverse[row, column, area - start] = message[row, column]
        update_covariance(inverse, score, factor, model.scale_sd, rng)
        tree.eliminate_level(
            precision, linear, factor, (start, stop), model.area_parent, conditionals
        )
    standardized = np.empty((areas, terms + 1))
    for area in range(areas):
        for axis in range(terms + 1):
            standardized[area, axis] = rng.standard_normal()
    whitened = tree.descend(conditionals, model.area_parent, standardized, state.area_sum)
    for area in range(1, areas):
        np.dot(whitened[area], conditionals.unwhiten[area], standardized[area])
    return standardized


@kernel
def _update_spline(
    model: Model, state: State, weights: Floats, slopes: Floats, rng: np.random.Generator
) -> None:
    """Draw the spline's scale and coefficients, and bring `slopes` up to date."""
    districts, size = len(model.covariates), model.spline_size
    first = len(state.fixed) - size
    district_weight, district_slope = np.zeros(districts), np.zeros(districts)
    for cell in range(len(weights)):
        district_weight[model.cells.district[cell]] += weights[cell]
        district_slope[model.cells.district[cell]] += slopes[cell]
    basis, weighted = np.empty((districts, size)), np.empty((districts, size))
    for district in range(districts):
        for knot in range(size):
            basis[district, knot] = model.covariates[district, first + knot]
            weighted[district, knot] = district_weight[district] * basis[district, knot]
    precision = np.dot(basis.T, weighted)
    linear, at_current = np.dot(district_slope, basis), np.dot(precision, state.fixed[first:])
    for knot in range(size):
        linear[knot] += at_current[knot]

    conditional = tree.empty_conditionals(np.int64(1), size, size, size)
    arguments = (precision, linear, conditional, model.scale_sd)
    window = _SPLINE_WINDOW * model.scale_sd
    scale = slice_step_within(_spline_density, arguments, state.spline_scale[0], window, rng)
    state.spline_scale[0] = scale
    _spline_density(scale, arguments)
    for knot in range(size):
        conditional.centre[0, knot] += rng.standard_normal()
    change = np.dot(conditional.spread[0], conditional.centre[0])
    for knot in range(size):
        change[knot] -= state.fixed[first + knot]
        state.fixed[first + knot] += change[knot]
    shift = np.dot(basis, change)
    for cell in range(len(weights)):
        slopes[cell] -= weights[cell] * shift[model.cells.district[cell]]


@kernel
def _spline_density(
    scale: float, arguments: tuple[Floats, Floats, tree.Conditionals, float]
) -> float:
    """The scale's log density, coefficients integrated out. Leaves their conditional behind."""
    precision, linear, conditional, scale_sd = arguments
    factor = np.zeros(precision.shape)
    for knot in range(len(linear)):
        factor[knot, knot] = scale
    tree.condition(precision, linear, factor, np.int64(0), conditional, np.int64(0))
    density = -((scale / scale_sd) ** 2) / 2
    for knot in range(len(linear)):
        density += (
            np.log(conditional.unwhiten[0, knot, knot]) + conditional.centre[0, knot] ** 2 / 2
        )
    return density
