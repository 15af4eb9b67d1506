"""Starts a chain, and tunes it in windows that double in length."""

import numpy as np
from scipy.special import expit

from distvote.kernels.dtypes import Floats
from distvote.vote_by_race.kernels.sampler import chain, coordinates, likelihood
from distvote.vote_by_race.kernels.sampler.arrays import Model, State, Tuning

_NEWTON_STEPS = 6
_FIRST_WINDOW = 8
_FIRST_STEP_SIZE = 0.2
_DRAWS_FOR_TUNING = 24
# Given the standardised effects a scale is far tighter than it is overall. Scales are few, so they
# can afford a mass below their curvature, and so cross their range in one trajectory.
_SCALE_MASS = 0.3


def start(model: Model, warmup: int, rng: np.random.Generator) -> tuple[State, Tuning]:
    """A state and its tuning after `warmup` iterations."""
    state, tuning = _initial(model, rng)
    window = _FIRST_WINDOW
    while warmup > 0:
        # The last window takes what is left, and settles the step size alone.
        is_last = warmup < 2 * window
        length = warmup if is_last else window
        thin = -(-length // _DRAWS_FOR_TUNING)
        rate = 2.5 / np.sqrt(length + _FIRST_WINDOW) / (2 if is_last else 1)
        draws = chain.sample(model, state, tuning, length // thin, thin, rng, rate)
        if not is_last:
            variances = (draws.factor[:, -1] ** 2).sum(axis=-1).mean(axis=0)
            values = _joined(draws.area_sum.mean(axis=0), draws.fixed.mean(axis=0))
            tuning = _tune(model, draws.coefficients, values, variances, tuning.step_size)
        warmup, window = warmup - length, 2 * window
    return state, tuning


def _initial(model: Model, rng: np.random.Generator) -> tuple[State, Tuning]:
    """Random scales, so that chains start apart, and effects at their mode given those."""
    (districts, fixed), terms = model.covariates.shape, model.terms
    levels, axes = len(model.level_start), terms + 1
    scales = model.scale_sd * rng.uniform(0.05, 0.5, (levels, terms))
    directions = rng.normal(size=(levels, terms, axes))
    factors = directions * (scales / np.linalg.norm(directions, axis=-1))[..., None]
    state = State(
        area_sum=np.zeros((len(model.area_parent), terms)),
        area_factor=factors[:-1],
        fixed=np.zeros(fixed),
        spline_scale=model.scale_sd * rng.uniform(0.05, 0.5, 1),
        district_standardized=np.zeros((districts, axes)),
        district_scale=scales[-1],
        district_direction=directions[-1],
    )
    origin = coordinates.parts_of(model, np.zeros(coordinates.position_size(model)))
    for _ in range(_NEWTON_STEPS):
        rows, values = chain.current_rows(model, state)[0], _joined(state.area_sum, state.fixed)
        tuning = _tune(model, rows[None], values, scales[-1] ** 2, np.array([_FIRST_STEP_SIZE]))
        mode = coordinates.area_values(model, coordinates.whiten(model, state, tuning), origin)
        state.area_sum[:], state.fixed[:] = mode[:, :terms], mode[0, terms:]
    return state, tuning


def _joined(area_sum: np.ndarray, fixed: Floats) -> Floats:
    return np.hstack([area_sum, np.tile(fixed, (len(area_sum), 1))])


def _tune(
    model: Model, rows: np.ndarray, values: Floats, variances: Floats, step_size: Floats
) -> Tuning:
    """The Gaussian with the likelihood's mean curvature and slope over some draws of `rows`.

    `values` are the areas' mean vectors and `variances` the districts' mean squared scales.
    """
    cells, terms = model.cells, model.terms
    districts, width = rows.shape[1:]
    shares = expit([likelihood.cell_logits(cells, draw.astype(float)) for draw in rows])
    weights = cells.trials * (shares * (1 - shares)).mean(axis=0)
    residuals = cells.successes - cells.trials * shares.mean(axis=0)
    squares = likelihood.weighted_squares(cells, weights, np.arange(districts), districts, width)
    slopes = likelihood.sum_into_rows(cells, residuals, districts)

    # Each entry of an area's vector adds to one entry of a district's row, times a multiplier.
    column = np.concatenate([np.arange(terms), model.fixed_column])
    multiplier = np.hstack([np.ones((districts, terms)), model.covariates])
    precision, linear = np.zeros((*values.shape, len(column))), np.zeros(values.shape)
    for area in np.unique(model.district_parent):
        members = model.district_parent == area
        own = multiplier[members]
        gathered = squares[members][:, column][:, :, column]
        precision[area] = np.einsum("dij,di,dj->ij", gathered, own, own)
        linear[area] = precision[area] @ values[area] + (slopes[members][:, column] * own).sum(0)

    information = np.diagonal(squares.sum(axis=0))[:terms]
    scale_mass = 1 + _SCALE_MASS * model.scale_sd**2 * information
    # Far above their curvature: turning a row stiffens the districts that know most of its term.
    direction_mass = 1 + variances * information
    # The slope at a single draw, as at the start, is mostly noise.
    district_slope = slopes[:, :terms] * float(len(rows) > 1)
    frequencies = scale_mass**-0.5, direction_mass**-0.5
    return Tuning(precision, linear, district_slope, *frequencies, step_size)
