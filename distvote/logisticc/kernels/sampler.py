"""The native sampler: a loop over the updates in this folder."""

import math

import numpy as np

from distvote.kernels.accelerate import kernel
from distvote.kernels.copying import copy_into
from distvote.kernels.dtypes import Floats, Ints
from distvote.logisticc.kernels import latent, year_effects
from distvote.logisticc.kernels.arrays import LAG, Grid, Priors, State, Trace
from distvote.logisticc.kernels.hamiltonian import Work, hamiltonian_move

TARGET_ACCEPTANCE = 0.8
LARGEST_STEP = 0.5


def make_work(grid: Grid, state: State) -> Work:
    """Scratch arrays for one chain. They share the state's error variances."""
    shape, districts = grid.outcome.shape, grid.outcome.shape[1]
    return Work(
        covariates=grid.covariates.copy(),
        present=grid.present,
        lag_variance=np.zeros(shape),
        error_variance=state.error_variance,
        residual=np.zeros(shape),
        precision=np.zeros(shape),
        score=np.zeros(districts),
        district_mean=np.zeros(districts),
        district_variance=np.zeros(districts),
        district_inflation=np.ones(districts),
    )


@kernel
def run_chain(
    grid: Grid,
    priors: Priors,
    state: State,
    work: Work,
    information: Floats,
    free: Ints,
    trace: Trace,
    thin: int,
    adapt: bool,
    rng: np.random.Generator,
) -> None:
    """Fill `trace` with one draw every `thin` iterations, tuning the step size if `adapt`."""
    years, count, districts = grid.covariates.shape
    effects = state.position[:-1].reshape(years + 1, count + 1)
    scale, district_effect, seats = state.year_scale, np.zeros(districts), np.zeros(years)
    for t in range(years):
        seats[t] = grid.present[t].sum()

    for iteration in range(trace.dof.size * thin):
        latent.expect_lags(grid, state, work)
        chance = hamiltonian_move(state, priors, work, information, free, rng)
        if adapt:
            change = math.exp((chance - TARGET_ACCEPTANCE) / math.sqrt(4.0 + iteration))
            state.step_size[0] = min(state.step_size[0] * change, LARGEST_STEP)
        latent.draw_districts_and_lags(grid, effects, priors, work, district_effect, rng)

        for k in range(count + 1):
            if not priors.varies[k] or k == priors.uncontested:
                continue
            year_effects.draw_scale_given_coefficients(effects, scale, k, priors, rng)
            if k < count:
                year_effects.stretch_coefficient(
                    effects, scale, k, work.covariates, work.precision, work.residual, priors, rng
                )
            else:
                year_effects.stretch_error_scale(
                    effects, scale, work.precision, work.residual, seats, priors, rng
                )

        latent.draw_lag_regressions(grid, state, priors, work, rng)
        if priors.heavy_tails:
            latent.draw_tails(state, effects, priors, work, seats.sum(), rng)
        latent.draw_censored(grid, state, effects, priors, work, rng)
        if priors.uncontested >= 0:
            year_effects.draw_uncontested_coefficient(
                effects, scale, grid.censored, state.outcome, priors, rng
            )

        if (iteration + 1) % thin == 0:
            draw = iteration // thin
            trace.dof[draw] = state.dof[0]
            copy_into(trace.position[draw], state.position)
            copy_into(trace.year_scale[draw], scale)
            copy_into(trace.lag_scale[draw], state.lag_scale)
            copy_into(trace.district_effect[draw], district_effect)
            for g in range(state.lag_scale.size):
                copy_into(trace.lag_coefficients[draw, g], state.lag_coefficients[g])
            for seat in range(grid.unknown.shape[0]):
                t, d = grid.unknown[seat, 0], grid.unknown[seat, 1]
                trace.lag[draw, seat] = work.covariates[t, LAG, d]
