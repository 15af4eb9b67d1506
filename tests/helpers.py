"""What tests of every area share."""

import os
import subprocess
import sys
from pathlib import Path

import dask
import numpy as np
import pytest
from scipy import stats

from distvote.errors import InputError
from distvote.inference.convergence import rhat_and_ess
from distvote.inference.stan import cmdstan_folder

SHARED = Path(__file__).parents[2] / "shared"


def unavailable(reason):
    """Skip on a laptop and fail in CI, where a skipped test could hide."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    """A real data or job file, such as `data/ny2018/survey.csv`. The folder is optional."""
    if not SHARED.is_dir():
        pytest.skip("the real data are not beside this checkout")
    return SHARED / path


def require_cmdstan():
    try:
        cmdstan_folder()
    except InputError:
        unavailable("CmdStan is not installed")


def command(*arguments, **options):
    """Run `distvote` as a user would."""
    line = [sys.executable, "-m", "distvote", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False, **options)


class CountingScheduler:
    """Counts Dask computations and their tasks, within `dask.config.set(scheduler=...)`."""

    def __init__(self):
        self.computations = 0
        self.tasks = 0

    def __call__(self, graph, keys, **options):
        self.computations += 1
        self.tasks += len(graph.__dask_graph__() if hasattr(graph, "__dask_graph__") else graph)
        return dask.get(graph, keys, **options)


def monte_carlo_z(first, second):
    """The difference of two posterior means, in Monte Carlo standard errors."""
    sample = ("chain", "draw")
    variance = sum(draws.var(sample) / rhat_and_ess(draws)[1] for draws in (first, second))
    return (first.mean(sample) - second.mean(sample)) / np.sqrt(variance)


def uniformity_p_values(ranks, draws, bins=5):
    """For simulation-based calibration: a chi-squared p-value for each column of ranks.

    A rank counts how many of `draws` draws lie below the truth; `bins` divides `draws + 1`.
    """
    assert (draws + 1) % bins == 0
    binned = np.asarray(ranks) * bins // (draws + 1)
    counts = np.stack([(binned == index).sum(axis=0) for index in range(bins)])
    return stats.chisquare(counts, axis=0).pvalue
