"""The overrelaxed slice step against a known distribution."""

import numba
import numpy as np
import pytest
from scipy import stats

from distvote.kernels.slice import overrelaxed_scale


@numba.njit
def normal_density(x, mean):
    return -((x - mean) ** 2) / 2


@numba.njit
def one_step_from_each(starts, mean, width, rng):
    moved = np.empty(len(starts))
    for at in range(len(starts)):
        moved[at] = overrelaxed_scale(normal_density, mean, starts[at], width, rng)
    return moved


# In the narrow window a path's steps are far from independent.
@pytest.mark.parametrize(("mean", "width"), [(0.0, 6.0), (1.0, 6.0), (1.0, 1.0)])
def test_an_overrelaxed_step_keeps_the_distribution(mean, width):
    rng = np.random.default_rng(0)
    moved = one_step_from_each(rng.normal(mean, 1, 100_000), mean, width, rng)
    assert stats.kstest(moved, stats.norm(mean).cdf).pvalue > 1e-3


def test_an_overrelaxed_step_sends_small_scales_to_large_ones():
    rng = np.random.default_rng(0)
    starts = rng.normal(size=10_000)
    assert np.corrcoef(abs(starts), abs(one_step_from_each(starts, 0.0, 6.0, rng)))[0, 1] < -0.3
