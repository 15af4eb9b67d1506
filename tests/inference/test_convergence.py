import arviz
import numpy as np
import pytest
import xarray as xr
from scipy.signal import lfilter

from distvote.inference.convergence import diagnose, rhat_and_ess
from distvote.inference.rounds import MAX_ROUNDS, Sampling, sample_chains


def autoregressive(correlation, shape, seed=0):
    return lfilter([1], [1, -correlation], np.random.default_rng(seed).normal(size=shape))


@pytest.mark.parametrize("correlation", [-0.6, 0.0, 0.5, 0.99])
@pytest.mark.parametrize("length", [10, 100, 500])
@pytest.mark.parametrize("transform", [np.asarray, np.round, np.cumsum])
def test_diagnostics_equal_arviz(correlation, length, transform):
    values = transform(autoregressive(correlation, (4, length))).reshape(4, length)
    rhat, ess = rhat_and_ess(xr.DataArray(values, dims=("chain", "draw")))
    assert float(rhat) == pytest.approx(float(arviz.rhat(values)), rel=1e-9)
    assert float(ess) == pytest.approx(float(arviz.ess(values)), rel=1e-9)


def test_the_worst_quantity_is_named_and_fixed_ones_are_left_out():
    values = autoregressive(0, (4, 4, 500))
    values[0], values[1] = np.nan, 0.5
    draws = xr.Dataset({"x": (("k", "chain", "draw"), values)}, {"k": list("abcd")})
    assert diagnose(draws).converged
    values[2, 0] += 1
    assert not diagnose(draws).converged
    assert diagnose(draws).rhat_of == "x[c]"
    values[3, 0, 0] = np.nan
    assert diagnose(draws).ess_of == "x[d]"


def test_chains_stuck_apart_have_not_converged():
    stuck = np.repeat([[0.0], [1.0]], 500, axis=1)
    assert not diagnose(xr.Dataset({"x": (("chain", "draw"), stuck)})).converged


def count_iterations(state, this_round, rng):
    start = (0 if state is None else state["at"]) + this_round.warmup
    kept = start + this_round.thin * np.arange(1, this_round.draws + 1)
    return xr.Dataset({"iteration": ("draw", kept.astype(float))}), {"at": kept[-1]}


@pytest.mark.parametrize(("fixed", "spacing"), [(None, 3 * 2 ** (MAX_ROUNDS - 1)), (10, 3)])
def test_rounds_keep_a_fixed_number_of_evenly_thinned_draws(fixed, spacing):
    rounds = Sampling(draws=fixed).rounds(warmup=7, draws=10, thin=3)
    draws, convergence = sample_chains(count_iterations, lambda kept: kept, rounds, 2, seed=0)
    assert not convergence.converged
    np.testing.assert_array_equal(draws["iteration"][1], 7 + spacing * np.arange(1, 11))
