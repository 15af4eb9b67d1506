"""Starting a native chain, warming it up and drawing from it."""

import numpy as np

from distvote.kernels.dtypes import Floats, Ints
from distvote.logisticc.kernels.arrays import LAG, Grid, Priors, State, Trace
from distvote.logisticc.kernels.hamiltonian import integrate_districts
from distvote.logisticc.kernels.latent import expect_lags
from distvote.logisticc.kernels.sampler import make_work, run_chain

WARMUP_STAGES = (0.1, 0.15, 0.25, 0.5)
"""The shares of warm-up after which the mass matrix is recomputed."""


def free_positions(grid: Grid, priors: Priors) -> Ints:
    """The entries of `State.position` that the variant does not hold at zero."""
    year_effects = np.tile(priors.varies, len(grid.outcome))
    base = np.ones_like(priors.varies)
    return np.flatnonzero(np.concatenate([year_effects, base, [priors.district_effects]]))


def start_chain(grid: Grid, priors: Priors, rng: np.random.Generator) -> State:
    """A state scattered around a ridge regression, differently for each chain."""
    years, count, _ = grid.covariates.shape
    moments = grid.lag_moments
    lag_coefficients = np.linalg.solve(moments[:, :3, :3] + 0.1 * np.eye(3), moments[:, :3, 3:])
    explained = (lag_coefficients * moments[:, :3, 3:]).sum((1, 2))
    lag_variance = (moments[:, 3, 3] - explained) / np.maximum(moments[:, 0, 0], 1)

    outcome = grid.outcome.copy()
    year, district, side = grid.censored.T
    outcome[year, district] = side * 4 * priors.scale_mean
    state = State(
        position=np.zeros((years + 1) * (count + 1) + 1),
        year_scale=priors.varies * priors.year_scale_mean * rng.uniform(0.2, 1, count + 1),
        dof=rng.uniform(3, 12, 1),
        lag_coefficients=np.ascontiguousarray(lag_coefficients[..., 0]),
        lag_scale=np.sqrt(np.maximum(lag_variance, (0.1 * priors.scale_mean) ** 2)),
        error_variance=np.ones_like(outcome),
        outcome=outcome,
        step_size=np.array([0.2]),
    )

    work = make_work(grid, state)
    expect_lags(grid, state, work)
    fitted = grid.present > 0
    covariates = work.covariates.transpose(0, 2, 1)[fitted]
    ridge = (priors.scale_mean / priors.coefficient_sd) ** 2
    coefficients = np.linalg.solve(
        covariates.T @ covariates + np.diag(ridge),
        covariates.T @ outcome[fitted] + ridge * priors.coefficient_mean,
    )
    spread = np.std(outcome[fitted] - covariates @ coefficients) + 0.01 * priors.scale_mean
    effects = state.position[:-1].reshape(years + 1, count + 1)
    effects[:years] = 0.3 * state.year_scale * rng.standard_normal((years, count + 1))
    effects[years] = *coefficients, np.log(spread * rng.uniform(0.5, 1))
    state.position[-1] = priors.district_effects * spread * rng.uniform(0.1, 0.6)
    return state


def likelihood_information(grid: Grid, priors: Priors, state: State) -> Floats:
    """The Fisher information of the Hamiltonian move's likelihood, over the free positions.

    A district's outcomes are normal with mean m and covariance C, so each adds
    ∂mᵀ C⁻¹ ∂m + ½ tr(C⁻¹ ∂C C⁻¹ ∂C). Only speed depends on the result, never the posterior.
    """
    years, count, _ = grid.covariates.shape
    work = make_work(grid, state)
    expect_lags(grid, state, work)
    integrate_districts(state.position, state.outcome, work)
    precision = work.precision
    inverse = -precision[:, None] * precision * work.district_variance
    inverse[np.arange(years), np.arange(years)] += precision
    effects = state.position[:-1].reshape(years + 1, count + 1)
    yearly = effects[:years] + effects[years]

    mean_slope = np.concatenate([work.covariates, np.zeros_like(precision)[:, None]], axis=1)
    variance_slope = np.zeros_like(mean_slope)
    variance_slope[:, LAG] = 2 * yearly[:, LAG, None] * work.lag_variance
    variance_slope[:, count] = 2 * np.exp(2 * yearly[:, count, None]) * state.error_variance
    blocks = sum(
        (slope[:, None] * weight[:, :, None]) @ slope.transpose(0, 2, 1)
        for slope, weight in [(mean_slope, inverse), (variance_slope, inverse**2 / 2)]
    )
    size = years * (count + 1)
    information = np.empty((size + 1, size + 1))
    information[:-1, :-1] = np.transpose(blocks, (0, 2, 1, 3)).reshape(size, size)
    # The district scale's information vanishes at zero, where the posterior is still narrow.
    row_sums = inverse.sum(axis=1)
    curvature = 2 * (row_sums.sum(axis=0) ** 2).sum()
    scale = state.position[-1]
    information[-1, -1] = curvature * scale**2 + np.sqrt(curvature) + priors.scale_mean**-2
    information[-1, :-1] = scale * (variance_slope * row_sums[:, None] ** 2).sum(axis=2).ravel()
    information[:-1, -1] = information[-1, :-1]

    # A base value moves its coefficient in every year.
    to_yearly = np.zeros((size + 1, state.position.size))
    to_yearly[:-1, :-1] = np.hstack([np.eye(size), np.tile(np.eye(count + 1), (years, 1))])
    to_yearly[-1, -1] = 1
    information = to_yearly.T @ information @ to_yearly
    information[-2, -2] += 1  # The base error scale's prior is the only one that is not normal.
    free = free_positions(grid, priors)
    return information[np.ix_(free, free)]


def warm_up(
    grid: Grid, priors: Priors, state: State, iterations: int, rng: np.random.Generator
) -> Floats:
    """Advance `state`, tune its step size, and return the information to sample with."""
    information = likelihood_information(grid, priors, state)
    for stage, share in enumerate(WARMUP_STAGES):
        length = int(share * iterations)
        draw_trace(grid, priors, state, information, min(length, 1), length, rng, adapt=True)
        if stage < len(WARMUP_STAGES) - 1:
            latest = likelihood_information(grid, priors, state)
            information = (information + latest) / 2 if stage else latest
    return information


def draw_trace(
    grid: Grid,
    priors: Priors,
    state: State,
    information: Floats,
    draws: int,
    thin: int,
    rng: np.random.Generator,
    adapt: bool = False,
) -> Trace:
    """Advance `state` by `draws` × `thin` iterations."""
    trace = Trace(
        position=np.empty((draws, state.position.size)),
        year_scale=np.empty((draws, state.year_scale.size)),
        dof=np.empty(draws),
        lag_coefficients=np.empty((draws, *state.lag_coefficients.shape)),
        lag_scale=np.empty((draws, state.lag_scale.size)),
        district_effect=np.empty((draws, grid.outcome.shape[1])),
        lag=np.empty((draws, len(grid.unknown))),
    )
    work, free = make_work(grid, state), free_positions(grid, priors)
    run_chain(grid, priors, state, work, information, free, trace, thin, adapt, rng)
    return trace
