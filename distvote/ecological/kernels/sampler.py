"""The R × C sampler: a short loop over three kinds of move, each exact for the posterior."""

import math

import numpy as np

from distvote.ecological.kernels.lines import SMALLEST_CELL
from distvote.ecological.kernels.model import Chain, Model
from distvote.ecological.kernels.trades import trade
from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats
from distvote.kernels.elementary import log

TRADES_PER_ITERATION = 6
"""Rounds of trades for each Gibbs step, which costs as much as two of them and does less."""
ALPHA_REPEATS = 2


@kernel
def sample(
    model: Model, chain: Chain, warmup: int, draws: int, thin: int, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Advance the chain in place. Step sizes are tuned during warm-up only.

    Returns each draw's people and α, as (draw, group, choice), and the sum of the draws' tables.
    """
    groups, choices, precincts = chain.tables.shape
    people, alpha = np.zeros((draws, groups, choices)), np.empty((draws, groups, choices))
    table_sum = np.zeros((groups, choices, precincts))
    for done in range(warmup):
        _iterate(model, chain, 0.3 / (1 + done / 10), rng)
    for draw in range(draws):
        for _ in range(thin):
            _iterate(model, chain, 0.0, rng)
        for r in range(groups):
            for c in range(choices):
                alpha[draw, r, c] = chain.alpha[r, c]
                for h in range(precincts):
                    people[draw, r, c] += chain.tables[r, c, h] * model.people[h]
                    table_sum[r, c, h] += chain.tables[r, c, h]
    return people, alpha, table_sum


@kernel
def _iterate(model: Model, chain: Chain, tuning: float, rng: np.random.Generator) -> None:
    redraw_tables(model, chain, rng)
    for turn in range(TRADES_PER_ITERATION):
        for group in range(len(chain.alpha)):
            redraw_alpha(model, chain, group, rng)
            trade(model, chain, group, turn % 2 == 1, tuning, rng)


@kernel
def redraw_tables(model: Model, chain: Chain, rng: np.random.Generator) -> None:
    """Gibbs: share each choice's votes among the groups, then draw β from its Dirichlet.

    This is the only move that changes θ. Alone it mixes slowly, as β moves by about 1 / √N.
    """
    tables, alpha, shares, votes = chain.tables, chain.alpha, model.shares, model.votes
    groups, choices, precincts = tables.shape
    up_to = np.empty(groups)
    for h in range(precincts):
        for c in range(choices):
            total = 0.0
            for r in range(groups):
                total += tables[r, c, h]
                up_to[r] = total
            left = votes[c, h]
            for r in range(groups - 1, -1, -1):
                if shares[r, h] > 0:
                    chance = tables[r, c, h] / up_to[r]
                    cast = rng.binomial(left, chance) if left > 0 and chance < 1 else left
                    left -= cast
                    tables[r, c, h] = max(rng.standard_gamma(alpha[r, c] + cast), SMALLEST_CELL)
        for r in range(groups):
            if shares[r, h] > 0:
                total = 0.0
                for c in range(choices):
                    total += tables[r, c, h]
                for c in range(choices):
                    tables[r, c, h] = max(tables[r, c, h] * shares[r, h] / total, SMALLEST_CELL)


@kernel
def redraw_alpha(model: Model, chain: Chain, group: int, rng: np.random.Generator) -> None:
    """Metropolis on log α_r given β: each entry in turn, then all of them by one factor."""
    alpha, count = chain.alpha[group], model.present[group]
    choices = len(alpha)
    slopes, total = np.empty(choices), 0.0
    for c in range(choices):
        log_beta = _sum_of_logs(chain.tables[group, c]) - model.log_shares[group]
        slopes[c] = log_beta - model.rate
        total += alpha[c]
    step = 4 / math.sqrt(count + model.shape)
    for _ in range(ALPHA_REPEATS):
        for move in range(choices + 1):
            first, last = (move, move + 1) if move < choices else (0, choices)
            jump = step * (2 * rng.random() - 1)
            factor, growth, change = math.exp(jump), 0.0, 0.0
            for c in range(first, last):
                gain = alpha[c] * (factor - 1)
                growth += gain
                change += model.shape * jump + slopes[c] * gain
                change -= count * (math.lgamma(alpha[c] * factor) - math.lgamma(alpha[c]))
            change += count * (math.lgamma(total + growth) - math.lgamma(total))
            if math.log(rng.random()) < change:
                total += growth
                for c in range(first, last):
                    alpha[c] *= factor


@vector_kernel
def _sum_of_logs(cells: Floats) -> float:
    total = 0.0
    for h in range(len(cells)):
        total += log(cells[h]) if cells[h] > 0 else 0.0
    return total
