"""Slice sampling (Neal 2003) of one variable, for use inside other kernels.

The density is a kernel `log_density(x, arguments)`. The sampler is inlined into its caller,
because numba cannot cache a function that takes another function as a value.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from distvote.kernels.accelerate import kernel
from distvote.kernels.dtypes import Floats

LogDensity = Callable[[float, Any], float]

_MAX_SHRINKS = 200
_PATH_STEPS = 7


@numba.njit(inline="always")
def slice_step_within(
    log_density: LogDensity, arguments: Any, current: float, width: float, rng: np.random.Generator
) -> float:
    """One update inside a random window of `width`, which must not depend on `current`."""
    level = log_density(current, arguments) - rng.standard_exponential()
    left = current - width * rng.random()
    right, chosen = left + width, current
    for _ in range(_MAX_SHRINKS):
        proposal = left + (right - left) * rng.random()
        if log_density(proposal, arguments) > level:
            chosen = proposal
            break
        if proposal < current:
            left = proposal
        else:
            right = proposal
    return chosen


@numba.njit(inline="always")
def overrelaxed_scale(
    log_density: LogDensity, arguments: Any, current: float, width: float, rng: np.random.Generator
) -> float:
    """An update of a signed scale that sends a small one to a large one, and the reverse.

    This is ordered overrelaxation (Neal 1998), which spares a Gibbs sampler its random walk. Slice
    steps are reversible, so a path of them with `current` at a random place can stand in for
    independent draws, and the distribution is kept. `width` must not depend on `current`.
    """
    path = np.empty(_PATH_STEPS + 1)
    path[0], steps_ahead = current, int(rng.random() * len(path))
    for step in range(_PATH_STEPS):
        previous = path[0 if step == steps_ahead else step]
        path[step + 1] = slice_step_within(log_density, arguments, previous, width, rng)
    return _opposite_in_size(path)


@kernel
def _opposite_in_size(values: Floats) -> float:
    """The value with as many larger than it as the first has smaller."""
    smaller = 0
    for other in values:
        smaller += abs(other) < abs(values[0])
    for value in values:
        larger = 0
        for other in values:
            larger += abs(other) > abs(value)
        if larger == smaller:
            return value
    return values[0]
