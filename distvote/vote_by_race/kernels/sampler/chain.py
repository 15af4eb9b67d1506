"""A chain of the vote model. Each iteration is a Gibbs step and then a Hamiltonian one."""

import numpy as np

from distvote.kernels.accelerate import kernel
from distvote.kernels.copying import copy_into
from distvote.kernels.dtypes import Floats
from distvote.vote_by_race.kernels.sampler import likelihood
from distvote.vote_by_race.kernels.sampler.arrays import Draws, Model, State, Tuning, empty_draws
from distvote.vote_by_race.kernels.sampler.gibbs import gibbs_step
from distvote.vote_by_race.kernels.sampler.hamiltonian import hamiltonian_step

_TARGET_ACCEPTANCE = 0.9
_LARGEST_STEP = 1.0


def sample(
    model: Model,
    state: State,
    tuning: Tuning,
    count: int,
    thin: int,
    rng: np.random.Generator,
    adaptation_rate: float = 0.0,
) -> Draws:
    """Advance `state` by `count` · `thin` iterations. In warm-up, the step size adapts."""
    draws = empty_draws(model, count)
    _run(model, state, tuning, draws, thin, adaptation_rate, rng)
    return draws


@kernel
def current_rows(model: Model, state: State) -> tuple[Floats, Floats]:
    """The districts' coefficients, and their level's factor."""
    factor = likelihood.district_factor(state.district_scale, state.district_direction)
    standardized = state.district_standardized
    return likelihood.district_rows(
        model, state.area_sum, state.fixed, standardized, factor
    ), factor


@kernel
def _run(
    model: Model,
    state: State,
    tuning: Tuning,
    draws: Draws,
    thin: int,
    adaptation_rate: float,
    rng: np.random.Generator,
) -> None:
    rows, factor = current_rows(model, state)
    for draw in range(len(draws.n_steps)):
        for _ in range(thin):
            standardized = gibbs_step(model, state, rows, rng)
            acceptance, steps = hamiltonian_step(model, state, tuning, standardized, rng)
            rows, factor = current_rows(model, state)
            adjustment = np.exp(adaptation_rate * (acceptance - _TARGET_ACCEPTANCE))
            tuning.step_size[0] = min(tuning.step_size[0] * adjustment, _LARGEST_STEP)
            draws.acceptance_rate[draw] += acceptance / thin
            draws.n_steps[draw] += steps
        copy_into(draws.coefficients[draw], rows)
        copy_into(draws.area_sum[draw], state.area_sum)
        copy_into(draws.factor[draw, :-1], state.area_factor)
        copy_into(draws.factor[draw, -1], factor)
        copy_into(draws.fixed[draw], state.fixed)
        draws.spline_scale[draw] = abs(state.spline_scale[0])
