"""Moves that let one group trade choices with a partner group in every precinct.

Given the tables, α is pinned by hundreds of precincts, although the votes say little about a small
group. So α_rc is also moved with the tables following it, each along its line (see `lines`).
"""

import math

import numpy as np

from distvote.ecological.kernels.lines import (
    Lines,
    Positions,
    carry_positions,
    draw_lines,
    locate,
    log_density,
    place_tables,
    redraw_positions,
)
from distvote.ecological.kernels.model import Chain, Model
from distvote.kernels.accelerate import Floats, Ints, kernel

TARGET_ACCEPTANCE = 0.6
LONGEST_STEP = 2.0
ANY_PARTNER_CHANCE = 0.2


@kernel
def trade(
    model: Model, chain: Chain, group: int, adaptation: float, rng: np.random.Generator
) -> None:
    """For each choice, redraw the group's tables on their lines, then move its α with them."""
    tables, alpha = chain.tables, chain.alpha
    choices = alpha.shape[1]
    precincts, partners = _pair_up(model, group, rng)
    shape = (choices, len(precincts))
    own, other, other_alpha = np.empty(shape), np.empty(shape), np.empty(shape)
    for c in range(choices):
        for at in range(len(precincts)):
            own[c, at] = tables[group, c, precincts[at]]
            other[c, at] = tables[partners[at], c, precincts[at]]
            other_alpha[c, at] = alpha[partners[at], c]

    for choice in range(choices):
        lines, value = draw_lines(own, other, alpha[group], other_alpha, choice)
        centre, spread = locate(lines, _least_shape(alpha))
        positions = Positions(value, log_density(lines, value), centre, spread)
        redraw_positions(lines, positions, rng)
        positions = _move_alpha(model, chain, group, choice, lines, positions, adaptation, rng)
        place_tables(lines, positions.value, own, other, choice)

    for c in range(choices):
        for at in range(len(precincts)):
            tables[group, c, precincts[at]] = own[c, at]
            tables[partners[at], c, precincts[at]] = other[c, at]


@kernel
def _pair_up(model: Model, group: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The precincts where the group trades, and a partner in each.

    A precinct's largest group never starts a trade. It is the others' usual partner, since it
    absorbs a change most easily; now and then partners are drawn by size instead.
    """
    shares, largest = model.shares, model.largest
    groups, size = shares.shape
    precincts, partners = np.empty(size, np.int64), np.empty(size, np.int64)
    count, any_partner = 0, rng.random() < ANY_PARTNER_CHANCE
    for h in range(size):
        if shares[group, h] > 0 and largest[h] != group:
            partner = largest[h]
            if any_partner:
                left = rng.random() * (1 - shares[group, h])
                for r in range(groups):
                    if r != group:
                        partner = r if 0 <= left < shares[r, h] else partner
                        left -= shares[r, h]
            precincts[count], partners[count] = h, partner
            count += 1
    return precincts[:count], partners[:count]


@kernel
def _least_shape(alpha: Floats) -> float:
    """A floor for the Beta shapes that `locate` matches, which could otherwise be negative."""
    least = np.inf
    for value in alpha.flat:
        least = min(least, value)
    return least / 2


@kernel
def _move_alpha(
    model: Model,
    chain: Chain,
    group: int,
    choice: int,
    lines: Lines,
    positions: Positions,
    adaptation: float,
    rng: np.random.Generator,
) -> Positions:
    """One Metropolis step on log α_rc that carries the trading precincts along.

    Steps keep their direction until one is rejected (Gustafson's guided walk).
    """
    alpha, steps, tables = chain.alpha, chain.steps, chain.tables
    old, total = alpha[group, choice], 0.0
    for c in range(alpha.shape[1]):
        total += alpha[group, c]
    jump = steps[group, choice] * (0.5 + rng.random())
    new = old * math.exp(jump)

    # Lines hold cells, not β, and leave out the precincts where this group is the largest.
    held = -model.log_shares[group]
    for h in range(tables.shape[2]):
        if model.largest[h] == group:
            held += math.log(tables[group, choice, h])
    normaliser = math.lgamma(total + new - old) - math.lgamma(total)
    normaliser -= math.lgamma(new) - math.lgamma(old)
    change = model.shape * jump + (new - old) * (held - model.rate)
    change += model.present[group] * normaliser

    _set_alpha(alpha, lines, group, choice, new)
    carried, carried_change = carry_positions(lines, positions, _least_shape(alpha))
    accept = math.log(rng.random()) < change + carried_change
    length = abs(steps[group, choice]) * math.exp(adaptation * (accept - TARGET_ACCEPTANCE))
    steps[group, choice] = math.copysign(min(length, LONGEST_STEP), jump if accept else -jump)
    if accept:
        return carried
    _set_alpha(alpha, lines, group, choice, old)
    return positions


@kernel
def _set_alpha(alpha: Floats, lines: Lines, group: int, choice: int, value: float) -> None:
    alpha[group, choice] = value
    power = lines.power
    for h in range(power.shape[1]):
        power[choice, h] = value - 1
