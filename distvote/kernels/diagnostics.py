"""Rank-normalised split R-hat and bulk ESS (Vehtari et al. 2021), for thousands of quantities.

ArviZ defines the answers, and the tests hold these kernels to it. It takes milliseconds per
quantity, which for a national fit is longer than the sampling.
"""

import numpy as np
from scipy.special import ndtri

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints

_BLOCK = 256


def rhat_and_ess(draws: Floats) -> tuple[Floats, Floats]:
    """Diagnose finite `draws` of shape (quantity, chain, draw)."""
    quantities, _, length = draws.shape
    half = length // 2
    total = 2 * half * draws.shape[1]
    # Ties take their mean rank, so the table has an entry for every half rank.
    normal_scores = ndtri((np.arange(2, 2 * total + 1) / 2 - 3 / 8) / (total + 1 / 4))
    rhat, ess = np.empty(quantities), np.empty(quantities)
    for start in range(0, quantities, _BLOCK):
        rows = slice(start, start + _BLOCK)
        split = np.concatenate([draws[rows, :, :half], draws[rows, :, -half:]], axis=1)
        values = np.ascontiguousarray(split.reshape(-1, total), dtype=np.float64)
        _diagnose(values, np.argsort(values), normal_scores, half, rhat[rows], ess[rows])
    return rhat, ess


@kernel
def _diagnose(
    values: Floats, order: Ints, normal_scores: Floats, length: int, rhat: Floats, ess: Floats
) -> None:
    total = values.shape[1]
    scores, distance = np.empty(total), np.empty(total)
    folded_order = np.empty(total, np.int64)
    for quantity in range(len(values)):
        _score(values[quantity], order[quantity], normal_scores, scores)
        within, pooled = _centre_chains(scores, length)
        ess[quantity] = _effective_size(scores, length, within, pooled)
        _fold(values[quantity], order[quantity], distance, folded_order)
        _score(distance, folded_order, normal_scores, scores)
        folded_within, folded_pooled = _centre_chains(scores, length)
        rhat[quantity] = np.sqrt(max(pooled / within, folded_pooled / folded_within))


@kernel
def _score(values: Floats, order: Ints, normal_scores: Floats, scores: Floats) -> None:
    first = 0
    while first < len(order):
        last = first
        while last + 1 < len(order) and values[order[last + 1]] == values[order[first]]:
            last += 1
        for position in range(first, last + 1):
            scores[order[position]] = normal_scores[first + last]
        first = last + 1


@kernel
def _fold(values: Floats, order: Ints, distance: Floats, folded_order: Ints) -> None:
    """Distances from the median and their order, by merging the two sorted halves."""
    total = len(order)
    below, above = total // 2 - 1, total // 2
    median = (values[order[below]] + values[order[above]]) / 2
    for draw in range(total):
        distance[draw] = abs(values[draw] - median)
    for position in range(total):
        if above == total or (below >= 0 and distance[order[below]] <= distance[order[above]]):
            folded_order[position] = order[below]
            below -= 1
        else:
            folded_order[position] = order[above]
            above += 1


@vector_kernel
def _centre_chains(scores: Floats, length: int) -> tuple[float, float]:
    """Remove each chain's mean, and return the within-chain and the pooled variance."""
    chains = len(scores) // length
    sum_of_means = sum_of_squared_means = 0.0
    for chain in range(chains):
        own = scores[chain * length : (chain + 1) * length]
        mean = 0.0
        for draw in range(length):
            mean += own[draw] / length
        for draw in range(length):
            own[draw] -= mean
        sum_of_means += mean
        sum_of_squared_means += mean * mean
    between = (sum_of_squared_means - sum_of_means**2 / chains) / (chains - 1)
    variance = _autocovariance(scores, length, 0)
    return variance * length / (length - 1), variance + between


@vector_kernel
def _autocovariance(centred: Floats, length: int, lag: int) -> float:
    total = 0.0
    for start in range(0, len(centred), length):
        earlier, later = centred[start : start + length - lag], centred[start + lag :]
        for draw in range(len(earlier)):
            total += earlier[draw] * later[draw]
    return total / len(centred)


@kernel
def _effective_size(centred: Floats, length: int, within: float, pooled: float) -> float:
    """Geyer's initial monotone sequence. Lags are summed directly, since few are ever needed."""
    even, odd = 1.0, 1 - (within - _autocovariance(centred, length, 1)) / pooled
    time, ceiling, lag = -1.0, np.inf, 1
    while lag < length - 3 and even + odd > 0:
        ceiling = min(ceiling, even + odd)
        time += 2 * ceiling
        even = 1 - (within - _autocovariance(centred, length, lag + 1)) / pooled
        odd = 1 - (within - _autocovariance(centred, length, lag + 2)) / pooled
        lag += 2
    if even > 0 or even + odd >= 0:
        time += even
    return len(centred) / max(time, 1 / np.log10(len(centred)))
