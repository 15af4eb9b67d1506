"""One Hamiltonian move of the coefficients, error scales and district scale together.

Given the t weights and the censored outcomes, the model is Gaussian, and both the district effects
and the unknown lags integrate out. A seat then has the residual r about its location with the
lag's expected value, and the precision

    p = 1 / (error scale² / weight + lag coefficient² × lag variance).

Within a district, with S = Σ p, R = Σ p r and k = σ_γ² / (1 + σ_γ² S),

    2 log likelihood = Σ log p − Σ p r² + k R² − log(1 + σ_γ² S).

The lag coefficient and the three scales trade off along a ridge, which is long in the year after
a held-out one, where every lag is unknown. Updating them one at a time would crawl along it.
"""

import math
from typing import NamedTuple

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints
from distvote.logisticc.kernels.arrays import LAG, Priors, State

LEAPFROG_STEPS = 4


class Work(NamedTuple):
    """What one iteration passes between its steps. Arrays are (T, D) unless marked."""

    covariates: Floats
    """(T, K, D). An unknown lag holds its expected value."""
    present: Floats
    lag_variance: Floats
    """0 where the lag is known."""
    error_variance: Floats
    """1 / weight"""
    residual: Floats
    precision: Floats
    score: Floats
    """(D,): scratch."""
    district_mean: Floats
    """(D,): k R, the conditional mean of the district effect."""
    district_variance: Floats
    """(D,): k, its conditional variance."""
    district_inflation: Floats
    """(D,): 1 + σ_γ² S."""


@vector_kernel
def sum_of_logs(values: Floats) -> float:
    """Σ log(values), for values between 1e-9 and 1e9, with one logarithm for every 32."""
    total = 0.0
    for start in range(0, values.size, 32):
        block = values[start : start + 32]
        product = 1.0
        for index in range(block.size):
            product *= block[index]
        total += math.log(product)
    return total


@vector_kernel
def integrate_districts(position: Floats, outcome: Floats, work: Work) -> None:
    """Fill in the residuals, the precisions and each district effect's conditional moments."""
    years, count, districts = work.covariates.shape
    base = years * (count + 1)
    mean, variance, inflation = work.district_mean, work.district_variance, work.district_inflation
    for d in range(districts):
        mean[d] = 0.0
        variance[d] = 0.0
    for t in range(years):
        row = t * (count + 1)
        residual, precision = work.residual[t], work.precision[t]
        for d in range(districts):
            residual[d] = outcome[t, d]
        for k in range(count):
            coefficient = position[base + k] + position[row + k]
            covariate = work.covariates[t, k]
            for d in range(districts):
                residual[d] -= coefficient * covariate[d]
        error_square = math.exp(2.0 * (position[base + count] + position[row + count]))
        lag_square = (position[base + LAG] + position[row + LAG]) ** 2
        present, errors, lags = work.present[t], work.error_variance[t], work.lag_variance[t]
        for d in range(districts):
            precision[d] = present[d] / (error_square * errors[d] + lag_square * lags[d])
        for d in range(districts):
            variance[d] += precision[d]
            mean[d] += precision[d] * residual[d]
    district_square = position[-1] ** 2
    for d in range(districts):
        inflation[d] = 1.0 + district_square * variance[d]
        variance[d] = district_square / inflation[d]
        mean[d] *= variance[d]


@vector_kernel
def log_density(position: Floats, prior_precision: Floats, priors: Priors, work: Work) -> float:
    """The log posterior, up to a constant, after `integrate_districts` at the same position."""
    years, count, districts = work.covariates.shape
    twice = -sum_of_logs(work.district_inflation)
    score, mean = work.score, work.district_mean
    for t in range(years):
        residual, precision, present = work.residual[t], work.precision[t], work.present[t]
        for d in range(districts):
            twice -= precision[d] * residual[d] * (residual[d] - mean[d])
            score[d] = precision[d] + (1.0 - present[d])
        twice += sum_of_logs(score)
    base = years * (count + 1)
    for j in range(base + count):
        centre = priors.coefficient_mean[j - base] if j >= base else 0.0
        twice -= prior_precision[j] * (position[j] - centre) ** 2
    log_error_scale = position[base + count]
    scales = math.exp(log_error_scale) + position[-1]
    return 0.5 * twice + log_error_scale - scales / priors.scale_mean


@vector_kernel
def fill_gradient(
    position: Floats, prior_precision: Floats, priors: Priors, work: Work, gradient: Floats
) -> None:
    """The gradient of `log_density`, after `integrate_districts` at the same position."""
    years, count, districts = work.covariates.shape
    base = years * (count + 1)
    score, mean, variance = work.score, work.district_mean, work.district_variance
    for k in range(count):
        centred = position[base + k] - priors.coefficient_mean[k]
        gradient[base + k] = -prior_precision[base + k] * centred
    gradient[base + count] = 1.0 - math.exp(position[base + count]) / priors.scale_mean
    for t in range(years):
        row = t * (count + 1)
        residual, precision = work.residual[t], work.precision[t]
        errors, lags = work.error_variance[t], work.lag_variance[t]
        for d in range(districts):
            score[d] = precision[d] * (residual[d] - mean[d])
        for k in range(count):
            covariate = work.covariates[t, k]
            total = 0.0
            for d in range(districts):
                total += covariate[d] * score[d]
            gradient[row + k] = total
        through_error = through_lag = 0.0
        for d in range(districts):
            twice_slope = score[d] ** 2 - precision[d] * (1.0 - precision[d] * variance[d])
            through_error += twice_slope * errors[d]
            through_lag += twice_slope * lags[d]
        gradient[row + LAG] += through_lag * (position[base + LAG] + position[row + LAG])
        log_error_scale = position[base + count] + position[row + count]
        gradient[row + count] = through_error * math.exp(2.0 * log_error_scale)
        for k in range(count + 1):
            gradient[base + k] += gradient[row + k]
            gradient[row + k] -= prior_precision[row + k] * position[row + k]
    gradient[-1] = 0.0
    if priors.district_effects:
        total = 0.0
        for d in range(districts):
            total += mean[d] ** 2 + variance[d] - position[-1] ** 2
        gradient[-1] = total / position[-1] ** 3 - 1.0 / priors.scale_mean


@kernel
def prior_precisions(year_scale: Floats, priors: Priors, size: int) -> Floats:
    """The precision of each position's normal prior, and 0 where it has none."""
    count = priors.coefficient_sd.size
    base = size - count - 2
    precision = np.zeros(size)
    for k in range(count + 1):
        if priors.varies[k]:
            for j in range(k, base, count + 1):
                precision[j] = year_scale[k] ** -2
        if k < count:
            precision[base + k] = priors.coefficient_sd[k] ** -2
    return precision


@vector_kernel
def whitening_matrix(information: Floats, prior_precision: Floats, free: Ints) -> Floats:
    """L⁻¹, where L Lᵀ = information + prior precision over the free positions."""
    size = free.size
    lower, inverse = np.zeros((size, size)), np.zeros((size, size))
    for i in range(size):
        inverse[i, i] = 1.0
        for j in range(i + 1):
            total = information[i, j] + (prior_precision[free[i]] if i == j else 0.0)
            for k in range(j):
                total -= lower[i, k] * lower[j, k]
            lower[i, j] = math.sqrt(total) if i == j else total / lower[j, j]
        for j in range(i):
            factor = lower[i, j]
            for k in range(j + 1):
                inverse[i, k] -= factor * inverse[j, k]
        factor = 1.0 / lower[i, i]
        for k in range(i + 1):
            inverse[i, k] *= factor
    return inverse


@vector_kernel
def _kick(momentum: Floats, gradient: Floats, whitening: Floats, free: Ints, step: float) -> None:
    for i in range(free.size):
        total = 0.0
        for j in range(i + 1):
            total += whitening[i, j] * gradient[free[j]]
        momentum[i] += step * total


@vector_kernel
def _drift(position: Floats, momentum: Floats, whitening: Floats, free: Ints, step: float) -> None:
    """Move, bouncing off a district scale of zero, which only the last momentum changes."""
    last = free.size - 1
    for i in range(free.size):
        distance = step * momentum[i]
        if i == last and free[i] == position.size - 1:
            to_zero = -position[-1] / whitening[i, i]
            if distance < to_zero:
                distance = 2.0 * to_zero - distance
                momentum[i] = -momentum[i]
        for j in range(i + 1):
            position[free[j]] += distance * whitening[i, j]


@kernel
def hamiltonian_move(
    state: State,
    priors: Priors,
    work: Work,
    information: Floats,
    free: Ints,
    rng: np.random.Generator,
) -> float:
    """Move `state.position`, leave `work` integrated there, and return the chance of acceptance.

    The mass matrix is the likelihood's `information`, fixed after warm-up, plus the prior precision
    at the current year scales. It thus follows each year scale into its funnel.
    """
    position = state.position.copy()
    gradient = np.empty(position.size)
    prior_precision = prior_precisions(state.year_scale, priors, position.size)
    whitening = whitening_matrix(information, prior_precision, free)
    momentum = np.empty(free.size)
    step = state.step_size[0] * (0.5 + rng.random())

    integrate_districts(position, state.outcome, work)
    log_ratio = -log_density(position, prior_precision, priors, work)
    for i in range(free.size):
        momentum[i] = rng.standard_normal()
        log_ratio += 0.5 * momentum[i] ** 2
    for leap in range(LEAPFROG_STEPS + 1):
        if leap > 0:
            _drift(position, momentum, whitening, free, step)
            integrate_districts(position, state.outcome, work)
        fill_gradient(position, prior_precision, priors, work, gradient)
        _kick(momentum, gradient, whitening, free, step if 0 < leap < LEAPFROG_STEPS else step / 2)
    log_ratio += log_density(position, prior_precision, priors, work)
    for i in range(free.size):
        log_ratio -= 0.5 * momentum[i] ** 2

    chance = math.exp(min(log_ratio, 0.0)) if math.isfinite(log_ratio) else 0.0
    if rng.random() < chance:
        for j in range(position.size):
            state.position[j] = position[j]
    else:
        integrate_districts(state.position, state.outcome, work)
    return chance
