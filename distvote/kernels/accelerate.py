"""The one place where numba's options are set."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels release the GIL because a local cluster's workers are threads.
_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, with exact IEEE arithmetic."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def vector_kernel(function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that it vectorises.

    Full `fastmath` is never used: it assumes away the infinities and NaNs that samplers reject on.
    """
    return cast(Function, numba.njit(fastmath={"reassoc", "contract"}, **_OPTIONS)(function))
