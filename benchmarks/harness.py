"""What the benchmarks share: timing, scoring by ArviZ, and the table that they print."""

import io
import os
import threading
import time
import warnings
from contextlib import redirect_stderr, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

SHARED = Path(__file__).parents[2] / "shared"
CORES = min(2, os.cpu_count() or 1)


class Seconds(float):
    """A wall-clock time, with the most memory that this process and its children held meanwhile."""

    mebibytes = float("nan")


def resident_mebibytes():
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total / 2**20


def timed(action):
    """An action's result and its `Seconds`."""
    samples, finished = [], threading.Event()

    def watch():
        while not finished.wait(0.1):
            samples.append(resident_mebibytes())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    start = time.perf_counter()
    result = action()
    seconds = Seconds(time.perf_counter() - start)
    finished.set()
    watcher.join()
    seconds.mebibytes = max([*samples, resident_mebibytes()])
    return result, seconds


def quietly():
    """Hides the messages of a run that is too short to converge on purpose."""
    return redirect_stderr(io.StringIO())


def print_ratio(title, ours, peer):
    """Print the `Seconds` of two ways to do one piece of work."""
    print(f"\n{title}")
    for name, seconds in (("distvote", ours), ("peer", peer)):
        print(f"{name:<12}{seconds:>9.3f} s{seconds.mebibytes:>8.0f} MiB")
    print(f"ratio to the peer: {peer / ours:.3g}")


def effective_sizes(draws, method="bulk"):
    """ArviZ's ESS of each varying quantity in an array of (chain, draw, ...)."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import arviz

    draws = np.asarray(draws, float)
    quantities = np.moveaxis(draws.reshape(*draws.shape[:2], -1), -1, 0)
    return np.array([float(arviz.ess(q, method=method)) for q in quantities if np.ptp(q) > 0])


def agreement(first, second):
    """How far two samplers' means differ, in Monte Carlo standard errors."""
    first, second = (np.asarray(d).reshape(*np.shape(d)[:2], -1) for d in (first, second))
    varying = (np.ptp(first, axis=(0, 1)) > 0) & (np.ptp(second, axis=(0, 1)) > 0)
    first, second = first[..., varying], second[..., varying]
    variance = sum(
        draws.var(axis=(0, 1)) / effective_sizes(draws, "mean") for draws in (first, second)
    )
    z = (first.mean(axis=(0, 1)) - second.mean(axis=(0, 1))) / variance**0.5
    return f"  max |z| {abs(z).max():.1f} of {len(z)}, rms {np.mean(z**2) ** 0.5:.2f}"


@dataclass
class Score:
    """A sampler's run: warm-up is counted in `seconds`, and compilation is not."""

    sampler: str
    seconds: Seconds
    draws: np.ndarray


def print_comparison(title, ours, *peers):
    """Print each sampler's smallest bulk ESS per second, and ours over the fastest peer's."""
    columns = ("seconds", "min ESS", "median", "ESS/s", "peak MiB")
    print(f"\n{title}\n{'sampler':<12}" + "".join(f"{column:>9}" for column in columns))
    rates = []
    for score in (ours, *peers):
        ess = effective_sizes(score.draws)
        rates.append(ess.min() / score.seconds)
        beside_ours = "" if score is ours else agreement(ours.draws, score.draws)
        print(
            f"{score.sampler:<12}{score.seconds:>9.2f}{ess.min():>9.0f}{np.median(ess):>9.0f}"
            f"{rates[-1]:>9.4g}{score.seconds.mebibytes:>9.0f}{beside_ours}"
        )
    print(f"ratio to the fastest peer: {rates[0] / max(rates[1:]):.1f}")
