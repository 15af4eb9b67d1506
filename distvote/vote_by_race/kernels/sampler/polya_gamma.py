"""Pólya-Gamma draws (Polson, Scott and Windle 2013), a whole survey at a time.

4 · PG(1, η) is the time at which a Brownian motion with drift z = |η| / 2 first leaves (−1, 1).
The time at which it first reaches 1 is inverse Gaussian, and bounds that density, so rejection
from it is exact and accepts at least half. Unlike the usual sampler it has no set-up per cell and
no inner loop, so the arithmetic vectorises.
"""

import numpy as np

from distvote.kernels import elementary
from distvote.kernels.accelerate import kernel, lane_kernel, vector_kernel
from distvote.kernels.dtypes import Floats

_SERIES_SWITCH = 4.0  # Either series is exact to double precision here.


@kernel
def draw_polya_gamma(trials: Floats, logits: Floats, rng: np.random.Generator) -> Floats:
    """PG(trials, logit) for each cell, as the sum of one draw per trial."""
    owed = np.empty(len(trials))
    waiting = np.empty(len(trials), np.uint32)
    drift, normal, uniform = np.empty(len(trials)), np.empty(len(trials)), np.empty(len(trials))
    draws = np.zeros(len(trials))
    count = 0
    for cell in range(len(trials)):
        waiting[count], owed[count], drift[count] = cell, trials[cell], abs(logits[cell]) / 2
        count += trials[cell] > 0 and np.isfinite(logits[cell])
    while count > 0:
        for at in range(count):
            normal[at], uniform[at] = rng.standard_normal(), rng.random()
        times = _propose(drift[:count], normal, uniform)
        count = 0
        for at in range(len(times)):
            draws[waiting[at]] += times[at] / 4
            waiting[count], drift[count] = waiting[at], drift[at]
            owed[count] = owed[at] - (times[at] > 0)
            count += owed[count] > 0
    return draws


@vector_kernel
def _propose(drift: Floats, normal: Floats, uniform: Floats) -> Floats:
    """An exit time for each drift, or 0 where the proposal is rejected."""
    times = np.empty(len(drift))
    for at in range(len(drift)):
        z, square = drift[at], normal[at] ** 2
        early = 1 / (z + square / 2 + np.sqrt(z * square + square * square / 4) + 1e-300)
        # One uniform chooses between the two roots, and what is left of it decides acceptance.
        stretched = uniform[at] * (1 + z * early)
        is_early = stretched <= 1
        time = early if is_early else 1 / (z * z * early)
        left_over = stretched if is_early else (stretched - 1) / (z * early)
        times[at] = time if left_over < _acceptance(min(time, 500.0)) else 0.0
    return times


@lane_kernel
def _acceptance(time: float) -> float:
    """The exit time's density over its bound: Σ (−1)ⁿ (2n + 1) exp(−2n(n + 1) / time)."""
    is_short = time < _SERIES_SWITCH
    inverse = 1 / time
    q = elementary.exp(-4 * inverse if is_short else inverse / 2 - np.pi**2 * time / 8)
    series, term, power = 1.0, 1.0, 1.0
    for n in range(1, 9):
        power *= q
        term *= -power
        series += (2 * n + 1) * term
    long_time = q * (np.pi * time / 2) * np.sqrt(np.pi * time / 2)
    return series if is_short else long_time
