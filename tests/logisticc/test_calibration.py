"""Simulation-based calibration (Talts et al. 2018) of the native sampler.

Parameters are drawn from the prior and data from the model, written out here afresh. The rank of
each true value among the posterior's draws is then uniform if the sampler is right.
"""

import numpy as np
import pytest

from distvote.logisticc.kernels import chain
from distvote.logisticc.kernels.arrays import Grid, Priors
from tests.helpers import uniformity_p_values

DISTRICTS, DRAWS, THIN = 24, 19, 40
LARGEST_LOGIT = 15
"""One vote in three million. With ν below 1 the prior gives outcomes that no election could."""
SETTINGS = {
    "paper": {},
    "censoring that binds": {"uncontested": False},
    "history, two years": {"history": 6, "years": 2},
    "normal, no effects": {"heavy": False, "effects": False},
}


def simulate(rng, years=3, heavy=True, effects=True, uncontested=True, history=0):
    """Data, priors and the truth; or None if the data are not those of any election."""
    count = 4 if uncontested else 3
    varies = np.full(count + 1, effects)
    year_scale = varies * rng.exponential(0.2, count + 1)
    seen = np.where(uncontested & (np.arange(count + 1) == 3), 0.0, float(history))
    priors = Priors(
        coefficient_mean=np.array([0.0, 0.5, -0.2, 0.0])[:count].copy(),
        coefficient_sd=np.array([0.3, 0.4, 0.2, 1.0])[:count].copy(),
        varies=varies,
        year_scale_mean=np.full(count + 1, 0.2),
        history_count=seen,
        history_squares=year_scale**2 * rng.gamma(seen / 2, 2),
        scale_mean=0.2,
        lag_coefficient_sd=0.5,
        uncontested=3 if uncontested else -1,
        district_effects=effects,
        heavy_tails=heavy,
    )
    coefficient = rng.normal(priors.coefficient_mean, priors.coefficient_sd)
    base = np.append(coefficient, np.log(rng.exponential(0.2)))
    year_effect = year_scale * rng.standard_normal((years, count + 1))
    district_scale, dof = effects * rng.exponential(0.2), rng.gamma(3, 2)
    district_effect = district_scale * rng.standard_normal(DISTRICTS)

    shape = years, DISTRICTS
    present = rng.random(shape) < 0.9
    side = present * (rng.random(shape) < 0.2) * rng.choice([-1, 1], shape)
    columns = [np.ones(shape), rng.normal(0, 0.6, shape), rng.choice([-1, 0, 1], shape), side]
    covariates = np.stack(columns[:count], axis=1) * present[:, None]
    year, district = np.nonzero(present & (rng.random(shape) < 0.3))
    regression = rng.integers(2, size=len(year))
    lag_coefficients, lag_scale = rng.normal(0, 0.5, (2, 3)), rng.exponential(0.2, 2)

    def draw_lags(regression):
        predictors = np.insert(rng.standard_normal((len(regression), 2)), 0, 1, axis=1)
        expected = (predictors * lag_coefficients[regression]).sum(axis=1)
        return predictors, rng.normal(expected, lag_scale[regression])

    predictors, covariates[year, 1, district] = draw_lags(regression)
    known = [np.column_stack(draw_lags(np.full(12, index))) for index in range(2)]
    yearly = base + year_effect
    errors = rng.standard_t(dof, shape) if heavy else rng.standard_normal(shape)
    outcome = np.einsum("tk,tkd->td", yearly[:, :count], covariates) + district_effect
    outcome += np.exp(yearly[:, count:]) * errors
    if not uncontested:
        side = np.abs(side) * np.sign(outcome).astype(int)
    # Discarding by the observed data alone leaves every posterior as it was.
    if (side * outcome < 0).any() or abs(outcome[present & (side == 0)]).max() > LARGEST_LOGIT:
        return None

    truth = {
        "position": np.concatenate([year_effect.ravel(), base, [district_scale]]),
        "year_scale": year_scale,
        "dof": dof * heavy,
        "lag_coefficients": lag_coefficients,
        "lag_scale": lag_scale,
        "district_effect": district_effect[:2],
        "lag": covariates[year[:2], 1, district[:2]],
    }
    covariates[year, 1, district] = 0
    grid = Grid(
        covariates=covariates,
        outcome=outcome * present * (side == 0),
        present=present.astype(float),
        censored=np.column_stack([*np.nonzero(side), side[side != 0]]),
        unknown=np.column_stack([year, district, regression]),
        lag_predictors=predictors,
        lag_moments=np.stack([values.T @ values for values in known]),
    )
    return grid, priors, truth


def calibration_ranks(simulations, seed, misread=lambda grid: grid, **settings):
    """(simulations, parameters): how many draws lie below each true value that is not fixed."""
    rng, ranks = np.random.default_rng(seed), []
    while len(ranks) < simulations:
        if (simulated := simulate(rng, **settings)) is None:
            continue
        grid, priors, truth = simulated
        grid = misread(grid)
        state = chain.start_chain(grid, priors, rng)
        information = chain.warm_up(grid, priors, state, 300, rng)
        trace = chain.draw_trace(grid, priors, state, information, DRAWS, THIN, rng)
        row = []
        for name, values in truth.items():
            values = np.ravel(values)
            draws = getattr(trace, name).reshape(DRAWS, -1)[:, : len(values)]
            row.extend((draws < values).sum(axis=0)[values != 0])
        ranks.append(row)
    return np.array(ranks)


def passes(ranks):
    """No parameter's ranks are uneven, at a level of 1% for all of them together."""
    return uniformity_p_values(ranks, DRAWS).min() > 0.01 / ranks.shape[1]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("simulations", [250, pytest.param(4000, marks=pytest.mark.long)])
@pytest.mark.slow
def test_ranks_are_uniform(setting, simulations):
    assert passes(calibration_ranks(simulations, 1, **SETTINGS[setting]))


def test_recoding_censored_seats_fails_calibration():
    def recode(grid):
        outcome = grid.outcome.copy()
        outcome[grid.censored[:, 0], grid.censored[:, 1]] = 1.1 * grid.censored[:, 2]
        return grid._replace(outcome=outcome, censored=grid.censored[:0])

    assert not passes(calibration_ranks(60, 1, recode, uncontested=False))
