"""Updates of the year scales, which three or four years identify only weakly.

`effects` is the position seen as (T + 1, K + 1): year effects, then the base values. Each scale is
updated twice, once with the yearly coefficients held and once with the standardised effects held
(Yu and Meng 2011). The first mixes well when the scale is large and the second when it is small.
"""

import math

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints
from distvote.kernels.truncated import normal_above
from distvote.logisticc.kernels.arrays import Priors

REPEATS = 3
PRIOR_ATTEMPTS = 12


@kernel
def _log_base_prior(value: float, k: int, priors: Priors) -> float:
    if k == priors.coefficient_sd.size:
        return value - math.exp(value) / priors.scale_mean
    return -0.5 * ((value - priors.coefficient_mean[k]) / priors.coefficient_sd[k]) ** 2


@kernel
def draw_scale_given_coefficients(
    effects: Floats, year_scale: Floats, k: int, priors: Priors, rng: np.random.Generator
) -> None:
    """Update column k's scale and base value, leaving each year's sum of the two unchanged.

    The proposal is their joint posterior under flat priors, so the priors alone decide acceptance.
    """
    years = effects.shape[0] - 1
    average = squares = 0.0
    for t in range(years):
        average += effects[t, k] / years
    for t in range(years):
        squares += (effects[t, k] - average) ** 2
    squares += priors.history_squares[k]
    freedom = years - 2 + priors.history_count[k]
    tilt = max(1.0 - freedom, 0.0)  # With two years, a flat prior gives no proper proposal.
    start = base = effects[years, k]
    for _ in range(REPEATS):
        scale = math.sqrt(0.5 * squares / rng.standard_gamma(0.5 * (freedom + tilt)))
        proposed = start + average + scale / math.sqrt(years) * rng.standard_normal()
        log_ratio = _log_base_prior(proposed, k, priors) - _log_base_prior(base, k, priors)
        log_ratio -= (scale - year_scale[k]) / priors.year_scale_mean[k]
        log_ratio += tilt * math.log(scale / year_scale[k])
        if log_ratio > -rng.standard_exponential():
            year_scale[k], base = scale, proposed
    effects[years, k] = base
    for t in range(years):
        effects[t, k] += start - base


@kernel
def _stretch_if_accepted(
    effects: Floats, year_scale: Floats, k: int, factor: float, log_ratio: float, priors: Priors
) -> bool:
    """Multiply a scale and its effects by `factor` if the history leaves `log_ratio` positive."""
    log_ratio -= priors.history_count[k] * math.log(factor)
    log_ratio -= 0.5 * priors.history_squares[k] / year_scale[k] ** 2 * (factor**-2 - 1.0)
    if not log_ratio > 0.0:
        return False
    year_scale[k] *= factor
    for t in range(effects.shape[0] - 1):
        effects[t, k] *= factor
    return True


@vector_kernel
def stretch_coefficient(
    effects: Floats,
    year_scale: Floats,
    k: int,
    covariates: Floats,
    precision: Floats,
    error: Floats,
    priors: Priors,
    rng: np.random.Generator,
) -> None:
    """Scale covariate k's year effects and their scale by one factor, which is truncated normal."""
    years, districts = error.shape
    curvature = slope = 0.0
    for t in range(years):
        covariate, weights, errors = covariates[t, k], precision[t], error[t]
        squares = products = 0.0
        for d in range(districts):
            squares += weights[d] * covariate[d] ** 2
            products += weights[d] * covariate[d] * errors[d]
        curvature += effects[t, k] ** 2 * squares
        slope += effects[t, k] * products
    if curvature <= 0.0:
        return
    mean = 1.0 + (slope - year_scale[k] / priors.year_scale_mean[k]) / curvature
    sd = curvature**-0.5
    factor = mean + sd * normal_above(-mean / sd, rng)
    if _stretch_if_accepted(effects, year_scale, k, factor, rng.standard_exponential(), priors):
        for t in range(years):
            change = effects[t, k] * (1.0 - 1.0 / factor)
            covariate, errors = covariates[t, k], error[t]
            for d in range(districts):
                errors[d] -= change * covariate[d]


@vector_kernel
def stretch_error_scale(
    effects: Floats,
    year_scale: Floats,
    precision: Floats,
    error: Floats,
    seats: Floats,
    priors: Priors,
    rng: np.random.Generator,
) -> None:
    """The same for the yearly error scales, by random-walk steps on the log of the factor."""
    years, districts = error.shape
    k = year_scale.size - 1
    squares = np.zeros(years)
    for t in range(years):
        total = 0.0
        for d in range(districts):
            total += precision[t, d] * error[t, d] ** 2
        squares[t] = total
    for _ in range(REPEATS):
        factor = math.exp(rng.standard_normal())
        log_ratio = math.log(factor) - (factor - 1.0) * year_scale[k] / priors.year_scale_mean[k]
        for t in range(years):
            change = effects[t, k] * (factor - 1.0)
            log_ratio -= seats[t] * change + 0.5 * squares[t] * math.expm1(-2.0 * change)
        log_ratio += rng.standard_exponential()
        if _stretch_if_accepted(effects, year_scale, k, factor, log_ratio, priors):
            for t in range(years):
                squares[t] *= math.exp(-2.0 * effects[t, k] * (1.0 - 1.0 / factor))


@kernel
def draw_uncontested_coefficient(
    effects: Floats,
    year_scale: Floats,
    censored: Ints,
    outcome: Floats,
    priors: Priors,
    rng: np.random.Generator,
) -> None:
    """Redraw the uncontested coefficient, carrying the censored outcomes along with it.

    With their errors held, those outcomes say only that each year's coefficient exceeds a floor.
    Its base, scale and year effects are then a draw from the prior, kept if it clears the floors.
    Given the outcomes themselves it could move by only a hundredth of its posterior's width.
    """
    k, years = priors.uncontested, outcome.shape[0]
    before, floor = np.empty(years), np.full(years, -math.inf)
    for t in range(years):
        before[t] = effects[years, k] + effects[t, k]
    for seat in range(censored.shape[0]):
        t, d, side = censored[seat, 0], censored[seat, 1], censored[seat, 2]
        floor[t] = max(floor[t], before[t] - side * outcome[t, d])

    mean, sd = priors.coefficient_mean[k], priors.coefficient_sd[k]
    proposed = np.zeros(years)
    for _ in range(PRIOR_ATTEMPTS if priors.varies[k] else 0):
        scale = priors.year_scale_mean[k] * rng.standard_exponential()
        base = mean + sd * rng.standard_normal()
        clears = True
        for t in range(years):
            proposed[t] = scale * rng.standard_normal()
            clears = clears and base + proposed[t] > floor[t]
        if clears:
            year_scale[k] = scale
            for t in range(years):
                effects[t, k] = proposed[t]
            break
    lowest = -math.inf
    for t in range(years):
        lowest = max(lowest, floor[t] - effects[t, k])
    effects[years, k] = mean + sd * normal_above((lowest - mean) / sd, rng)

    for seat in range(censored.shape[0]):
        t, d, side = censored[seat, 0], censored[seat, 1], censored[seat, 2]
        outcome[t, d] += side * (effects[years, k] + effects[t, k] - before[t])
