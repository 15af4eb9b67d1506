"""Seats won under a uniform swing on the logit scale."""

import math

import numpy as np

from distvote.kernels.accelerate import vector_kernel
from distvote.kernels.dtypes import Floats

TOLERANCE = 1e-9
MOST_STEPS = 100


@vector_kernel
def seats_at_votes(shares: Floats, votes: Floats) -> Floats:
    """The seat share, (draws, votes), once a swing brings the mean of `shares` to each vote.

    A swing s multiplies every seat's odds by k = eˢ, so a share v becomes k v / (k v + 1 − v).
    Newton's method on s then needs one exponential per step rather than one per seat, and each
    vote starts from the swing of the one before. `shares` is (draws, seats), within (0, 1).
    """
    draws, seats = shares.shape
    result = np.empty((draws, votes.size))
    for draw in range(draws):
        row, swing = shares[draw], 0.0
        for point in range(votes.size):
            for _ in range(MOST_STEPS):
                factor, total, slope = math.exp(swing), 0.0, 0.0
                for seat in range(seats):
                    swung = factor * row[seat] / (factor * row[seat] + 1.0 - row[seat])
                    total += swung
                    slope += swung * (1.0 - swung)
                step = (votes[point] * seats - total) / slope
                swing += max(-0.5, min(step, 0.5))
                if step * step < TOLERANCE:
                    break
            pivot, won = 1.0 / (1.0 + math.exp(swing)), 0
            for seat in range(seats):
                won += row[seat] > pivot
            result[draw, point] = won / seats
    return result
