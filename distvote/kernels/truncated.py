"""Draws from a normal distribution cut off below."""

import math

import numpy as np

from distvote.kernels.accelerate import kernel


@kernel
def normal_above(bound: float, rng: np.random.Generator) -> float:
    """One standard normal draw, given that it exceeds `bound`.

    Plain rejection serves while half the mass survives. Beyond that the proposal is a shifted
    exponential (Robert 1995), so the cost does not grow however far out the bound lies.
    """
    if math.isnan(bound) or bound == math.inf:
        return bound
    while bound < 0.0:
        draw = rng.standard_normal()
        if draw > bound:
            return draw
    rate = 0.5 * (bound + math.hypot(bound, 2.0))
    while True:
        draw = bound + rng.standard_exponential() / rate
        if rng.standard_exponential() > 0.5 * (draw - rate) ** 2:
            return draw
