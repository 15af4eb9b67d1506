"""Slice sampling (Neal 2003) of one variable, for use inside other kernels.

The density is a kernel `log_density(x, arguments)`. The samplers are inlined into their caller,
because numba cannot cache a function that takes another function as a value.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

LogDensity = Callable[[float, Any], float]

_MAX_STEPS_OUT = 32
_MAX_SHRINKS = 200


@numba.njit(inline="always")
def _shrink(
    log_density: LogDensity,
    arguments: Any,
    current: float,
    level: float,
    left: float,
    right: float,
    rng: np.random.Generator,
) -> float:
    chosen = current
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
def slice_step(
    log_density: LogDensity, arguments: Any, current: float, width: float, rng: np.random.Generator
) -> float:
    """One update on the real line, stepping out by `width`, which must not depend on `current`."""
    level = log_density(current, arguments) - rng.standard_exponential()
    left = current - width * rng.random()
    right = left + width
    steps_left = int(_MAX_STEPS_OUT * rng.random())
    steps_right = _MAX_STEPS_OUT - 1 - steps_left
    while steps_left > 0 and log_density(left, arguments) > level:
        left -= width
        steps_left -= 1
    while steps_right > 0 and log_density(right, arguments) > level:
        right += width
        steps_right -= 1
    return _shrink(log_density, arguments, current, level, left, right, rng)


@numba.njit(inline="always")
def slice_step_within(
    log_density: LogDensity, arguments: Any, current: float, width: float, rng: np.random.Generator
) -> float:
    """One update inside a random window of `width`: cheaper where the window is wide enough."""
    level = log_density(current, arguments) - rng.standard_exponential()
    left = current - width * rng.random()
    return _shrink(log_density, arguments, current, level, left, left + width, rng)
