"""exp and log in plain arithmetic, so that loops that call them vectorise.

A call into the C library keeps a loop scalar. These are accurate to a few units in the last
place for log, and to about 1e-16 · |x| for exp, but they handle no special values.
"""

import math

import numpy as np

from distvote.kernels.accelerate import lane_kernel

_LOG_TWO = math.log(2)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(19, 0, -2))


@lane_kernel
def exp(x: float) -> float:
    """e^x = 2^k · e^r with |r| ≤ log(2) / 2. `x` is clipped to ±700."""
    x = min(max(x, -700.0), 700.0)
    twos = np.floor(x / _LOG_TWO + 0.5)
    rest = x - twos * _LOG_TWO
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * rest + coefficient
    return series * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)


@lane_kernel
def log(x: float) -> float:
    """log(2^k · m) = k · log 2 + 2 · atanh((m − 1) / (m + 1)), for finite x above 1e-307."""
    bits = np.float64(x).view(np.int64)
    twos = (bits - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    square = ratio * ratio
    series = 0.0
    for coefficient in _ATANH_SERIES:
        series = series * square + coefficient
    return np.int32(twos) * _LOG_TWO + ratio * series
