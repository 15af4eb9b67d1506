"""What the benchmarks share: timing, scoring by ArviZ, and the table that they print."""

import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np

SHARED = Path(__file__).parents[2] / "shared"
CORES = min(2, os.cpu_count() or 1)


def timed(action):
    """An action's result and its wall-clock seconds."""
    start = time.perf_counter()
    result = action()
    return result, time.perf_counter() - start


def bulk_ess(draws):
    """ArviZ's bulk ESS of each varying quantity in an array of (chain, draw, ...)."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

    draws = np.asarray(draws, float)
    quantities = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    return np.array([float(arviz.ess(q, method="bulk")) for q in quantities if np.ptp(q) > 0])


def largest_z(first, second):
    """The largest difference between two samplers' means, in Monte Carlo standard errors."""
    first, second = (np.asarray(d).reshape(*np.shape(d)[:2], -1) for d in (first, second))
    varying = (np.ptp(first, axis=(0, 1)) > 0) & (np.ptp(second, axis=(0, 1)) > 0)
    first, second = first[..., varying], second[..., varying]
    variance = sum(draws.var(axis=(0, 1)) / bulk_ess(draws) for draws in (first, second))
    return float(np.max(abs(first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))) / variance**0.5))


@dataclass
class Score:
    """A sampler's run: warm-up is counted in `seconds`, and compilation is not."""

    sampler: str
    seconds: float
    draws: np.ndarray


def print_comparison(title, ours, *peers):
    """Print each sampler's smallest bulk ESS per second, and ours over the fastest peer's."""
    print(f"\n{title}\n{'sampler':<12}{'seconds':>9}{'min ESS':>9}{'median':>9}{'ESS/s':>9}")
    rates = []
    for score in (ours, *peers):
        ess = bulk_ess(score.draws)
        rates.append(ess.min() / score.seconds)
        agreement = "" if score is ours else f"  max |z| {largest_z(ours.draws, score.draws):.1f}"
        print(
            f"{score.sampler:<12}{score.seconds:>9.2f}{ess.min():>9.0f}{np.median(ess):>9.0f}"
            f"{rates[-1]:>9.1f}{agreement}"
        )
    print(f"ratio to the fastest peer: {rates[0] / max(rates[1:]):.1f}")
