"""Slice sampling (Neal 2003) of one variable, for use inside other kernels.

The density is a kernel `log_density(x, arguments)`. The sampler is inlined into its caller,
because numba cannot cache a function that takes another function as a value.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

LogDensity = Callable[[float, Any], float]

_MAX_SHRINKS = 200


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
