"""Updates of what each seat hides: its district effect, lag, t weight and censored outcome."""

import math

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats
from distvote.kernels.truncated import normal_above
from distvote.logisticc.kernels.arrays import DOF_RATE, DOF_SHAPE, LAG, Grid, Priors, State
from distvote.logisticc.kernels.hamiltonian import Work, sum_of_logs, whitening_matrix

DOF_STEPS = 4


@kernel
def expect_lags(grid: Grid, state: State, work: Work) -> None:
    """Put each unknown lag's expected value and variance where the Hamiltonian move reads them."""
    for seat in range(grid.unknown.shape[0]):
        t, d, g = grid.unknown[seat, 0], grid.unknown[seat, 1], grid.unknown[seat, 2]
        expected = 0.0
        for j in range(3):
            expected += grid.lag_predictors[seat, j] * state.lag_coefficients[g, j]
        work.covariates[t, LAG, d] = expected
        work.lag_variance[t, d] = state.lag_scale[g] ** 2


@kernel
def draw_districts_and_lags(
    grid: Grid,
    effects: Floats,
    priors: Priors,
    work: Work,
    district_effect: Floats,
    rng: np.random.Generator,
) -> None:
    """Draw what the Hamiltonian move integrated out.

    Afterwards `work.residual` holds each seat's own error and `work.precision` its precision.
    """
    years, count, districts = work.covariates.shape
    error, precision = work.residual, work.precision
    if priors.district_effects:
        for d in range(districts):
            noise = math.sqrt(work.district_variance[d]) * rng.standard_normal()
            district_effect[d] = work.district_mean[d] + noise
    for t in range(years):
        for d in range(districts):
            error[t, d] = (error[t, d] - district_effect[d]) * work.present[t, d]
    for seat in range(grid.unknown.shape[0]):
        t, d = grid.unknown[seat, 0], grid.unknown[seat, 1]
        coefficient = effects[years, LAG] + effects[t, LAG]
        gain = coefficient * work.lag_variance[t, d] * precision[t, d]
        sd = math.sqrt(work.lag_variance[t, d] * max(1.0 - gain * coefficient, 0.0))
        surprise = gain * error[t, d] + sd * rng.standard_normal()
        work.covariates[t, LAG, d] += surprise
        error[t, d] -= coefficient * surprise
    for t in range(years):
        inverse_square = math.exp(-2.0 * (effects[years, count] + effects[t, count]))
        for d in range(districts):
            precision[t, d] = work.present[t, d] * inverse_square / work.error_variance[t, d]


@kernel
def draw_lag_regressions(
    grid: Grid, state: State, priors: Priors, work: Work, rng: np.random.Generator
) -> None:
    """Update each lag regression, given its contested seats and the lags imputed from it."""
    moments = grid.lag_moments.copy()
    for seat in range(grid.unknown.shape[0]):
        t, d, g = grid.unknown[seat, 0], grid.unknown[seat, 1], grid.unknown[seat, 2]
        lag = work.covariates[t, LAG, d]
        moments[g, 3, 3] += lag * lag
        for i in range(3):
            moments[g, i, 3] += grid.lag_predictors[seat, i] * lag
            for j in range(3):
                moments[g, i, j] += grid.lag_predictors[seat, i] * grid.lag_predictors[seat, j]
    for g in range(moments.shape[0]):
        coefficients, scale = state.lag_coefficients[g], state.lag_scale[g]
        ridge = np.full(3, (scale / priors.lag_coefficient_sd) ** 2)
        whitening = whitening_matrix(moments[g], ridge, np.arange(3))
        coefficients[:] = 0.0
        for i in range(3):
            whitened = scale * rng.standard_normal()
            for j in range(3):
                whitened += whitening[i, j] * moments[g, j, 3]
            for j in range(3):
                coefficients[j] += whitening[i, j] * whitened
        squares = moments[g, 3, 3]
        for i in range(3):
            squares -= 2.0 * coefficients[i] * moments[g, i, 3]
            for j in range(3):
                squares += coefficients[i] * coefficients[j] * moments[g, i, j]
        proposed = math.sqrt(0.5 * squares / rng.standard_gamma(0.5 * (moments[g, 0, 0] - 1.0)))
        if (proposed - scale) / priors.scale_mean < rng.standard_exponential():
            state.lag_scale[g] = proposed


@vector_kernel
def _log_tail_density(
    dof: float, log_scale: float, squares: Floats, seats: float, scale_mean: float, terms: Floats
) -> float:
    """The posterior of (log ν, log φ), where `squares` are squared errors at a base scale of 1."""
    factor = math.exp(-2.0 * log_scale) / dof
    for seat in range(squares.size):
        terms[seat] = 1.0 + factor * squares[seat]
    constant = math.lgamma(0.5 * (dof + 1.0)) - math.lgamma(0.5 * dof) - 0.5 * math.log(dof)
    likelihood = seats * (constant - log_scale) - 0.5 * (dof + 1.0) * sum_of_logs(terms)
    prior = DOF_SHAPE * math.log(dof) - DOF_RATE * dof
    return likelihood + prior + log_scale - math.exp(log_scale) / scale_mean


@kernel
def draw_tails(
    state: State,
    effects: Floats,
    priors: Priors,
    work: Work,
    seats: float,
    rng: np.random.Generator,
) -> None:
    """Update ν with the weights integrated out, and then the weights.

    The error scale moves with ν so that φ (ν + 1) / ν stays put, because the data inform that
    quantity and ν independently.
    """
    years, count, districts = work.covariates.shape
    squares, terms = np.empty(years * districts), np.empty(years * districts)
    for t in range(years):
        inverse_square = math.exp(-2.0 * effects[t, count])
        for d in range(districts):
            squares[t * districts + d] = inverse_square * work.residual[t, d] ** 2
    dof, log_scale = state.dof[0], float(effects[years, count])
    current = _log_tail_density(dof, log_scale, squares, seats, priors.scale_mean, terms)
    for _ in range(DOF_STEPS):
        new_dof = dof * math.exp(min(1.0, 10.0 / math.sqrt(seats)) * rng.standard_normal())
        new_scale = log_scale + math.log1p(1.0 / dof) - math.log1p(1.0 / new_dof)
        proposed = _log_tail_density(new_dof, new_scale, squares, seats, priors.scale_mean, terms)
        if proposed - current > -rng.standard_exponential():
            dof, log_scale, current = new_dof, new_scale, proposed
    state.dof[0], effects[years, count] = dof, log_scale

    inverse_square = math.exp(-2.0 * log_scale)
    for t in range(years):
        for d in range(districts):
            if work.present[t, d] > 0.0:
                rate = 0.5 * (dof + inverse_square * squares[t * districts + d])
                work.error_variance[t, d] = rate / rng.standard_gamma(0.5 * (dof + 1.0))


@kernel
def draw_censored(
    grid: Grid, state: State, effects: Floats, priors: Priors, work: Work, rng: np.random.Generator
) -> None:
    """Redraw each uncontested seat's outcome on its party's side.

    A fresh weight and error together are an exact draw whenever they land on that side, which is
    nearly always. Otherwise the error is drawn given the old weight.
    """
    years, count, _ = work.covariates.shape
    half_dof = 0.5 * state.dof[0]
    scales = np.empty(years)
    for t in range(years):
        scales[t] = math.exp(effects[years, count] + effects[t, count])
    for seat in range(grid.censored.shape[0]):
        t, d, side = grid.censored[seat, 0], grid.censored[seat, 1], grid.censored[seat, 2]
        location = state.outcome[t, d] - work.residual[t, d]
        variance = half_dof / rng.standard_gamma(half_dof) if priors.heavy_tails else 1.0
        error = scales[t] * math.sqrt(variance) * rng.standard_normal()
        if side * (location + error) > 0.0:
            work.error_variance[t, d] = variance
        else:
            sd = scales[t] * math.sqrt(work.error_variance[t, d])
            error = side * sd * normal_above(-side * location / sd, rng)
        state.outcome[t, d] = location + error
