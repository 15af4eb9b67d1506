"""Assignment to an array, which takes numba seconds to compile when it is written as one."""

import numpy as np

from distvote.kernels.accelerate import kernel


@kernel
def copy_into(target: np.ndarray, values: np.ndarray) -> None:
    """`target[...] = values`, for contiguous arrays of one shape."""
    into, source = target.ravel(), values.ravel()
    for at in range(len(source)):
        into[at] = source[at]
