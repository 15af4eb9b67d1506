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
from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats, Ints
from distvote.kernels.elementary import log

TARGET_ACCEPTANCE = 0.6
LONGEST_STEP = 2.0
ANY_PARTNER_CHANCE = 0.2

Cell = tuple[int, int, int]
"""A group, a choice and its rival. A choice that is its own rival trades against all others."""


@kernel
def trade(
    model: Model, chain: Chain, group: int, in_pairs: bool, tuning: float, rng: np.random.Generator
) -> None:
    """Trade each choice against all the others or, `in_pairs`, against one other.

    A line through all choices is blocked where one of its cells is near 0, as when a group almost
    never votes for some candidate. The lines of the other pairs stay open.
    """
    choices = chain.alpha.shape[1]
    slopes = _slopes(model, chain, group)
    stride = 1 + int((choices - 1) * rng.random()) if in_pairs else 0
    for c in range(choices):
        rival = (c + stride) % choices
        cell = (group, min(c, rival), max(c, rival))
        _trade_on_lines(model, chain, cell, slopes, tuning, rng)


@kernel
def _trade_on_lines(
    model: Model, chain: Chain, cell: Cell, slopes: Floats, tuning: float, rng: np.random.Generator
) -> None:
    """Redraw the group's tables on their lines, then move its α with them."""
    group, choice, rival = cell
    tables, alpha = chain.tables, chain.alpha
    # The choices that the lines run through, and the place of `choice` among them.
    in_pairs = rival != choice
    rows, place = (2, 0) if in_pairs else (alpha.shape[1], choice)
    first, stride = (choice, rival - choice) if in_pairs else (0, 1)
    precincts, partners = _pair_up(model, alpha, cell, rng)
    shape = (rows, len(precincts))
    own, other, other_alpha = np.empty(shape), np.empty(shape), np.empty(shape)
    own_alpha = np.empty(rows)
    for row in range(rows):
        c = first + row * stride
        own_alpha[row] = alpha[group, c]
        for at in range(len(precincts)):
            own[row, at] = tables[group, c, precincts[at]]
            other[row, at] = tables[partners[at], c, precincts[at]]
            other_alpha[row, at] = alpha[partners[at], c]

    lines, value = draw_lines(own, other, own_alpha, other_alpha, place)
    centre, spread = locate(lines, _least_shape(alpha))
    positions = Positions(value, log_density(lines, value), centre, spread)
    redraw_positions(lines, positions, rng)
    positions = _move_alpha(model, chain, cell, slopes, lines, positions, tuning, rng)
    place_tables(lines, positions.value, own, other, place)

    for row in range(rows):
        c = first + row * stride
        for at in range(len(precincts)):
            tables[group, c, precincts[at]] = own[row, at]
            tables[partners[at], c, precincts[at]] = other[row, at]


@vector_kernel
def _slopes(model: Model, chain: Chain, group: int) -> Floats:
    """The terms of the log posterior that are linear in α_r and that the lines leave out.

    Lines hold cells, not β, and do not run through the precincts where the group is the largest.
    """
    cells, largest = chain.tables[group], model.largest
    slopes = np.empty(len(cells))
    for c in range(len(cells)):
        total = 0.0
        for h in range(len(largest)):
            total += log(cells[c, h]) if largest[h] == group else 0.0
        slopes[c] = total - model.log_shares[group] - model.rate
    return slopes


@vector_kernel
def _pair_up(
    model: Model, alpha: Floats, cell: Cell, rng: np.random.Generator
) -> tuple[Ints, Ints]:
    """The precincts where the group trades, and a partner in each.

    A precinct's largest group never starts a trade. The partner is the group whose cells vary most
    under the prior, since it absorbs a change most easily; now and then chance has a say. Neither
    depends on what the trade changes, which keeps it reversible.
    """
    group, choice, rival = cell
    shares, largest = model.shares, model.largest
    groups, size = shares.shape
    precincts, partners, most = np.empty(size, np.int64), largest.copy(), np.zeros(size)
    by_chance = rng.random() < ANY_PARTNER_CHANCE
    for r in range(groups):
        if r != group:
            total = 0.0
            for c in range(alpha.shape[1]):
                total += alpha[r, c]
            against = total - alpha[r, choice] if rival == choice else alpha[r, rival]
            spread = math.sqrt(alpha[r, choice] * against / (total + 1)) / total
            spread *= rng.random() ** 2 if by_chance else 1.0
            for h in range(size):
                room = shares[r, h] * spread
                partners[h] = r if room > most[h] else partners[h]
                most[h] = max(most[h], room)
    count = 0
    for h in range(size):
        precincts[count], partners[count] = h, partners[h]
        count += (shares[group, h] > 0) & (largest[h] != group)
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
    cell: Cell,
    slopes: Floats,
    lines: Lines,
    positions: Positions,
    tuning: float,
    rng: np.random.Generator,
) -> Positions:
    """One Metropolis step that carries the trading precincts along.

    Against all others, log α_rc moves alone. Against one rival their log ratio moves and their sum
    stays. Steps keep their direction until one is rejected (Gustafson's guided walk).
    """
    group, choice, rival = cell
    alpha, steps, power = chain.alpha[group], chain.steps, lines.power
    jump = steps[cell] * (0.5 + rng.random())
    old = alpha.copy()
    alpha[choice] *= math.exp(jump)
    if rival == choice:
        power[choice] = alpha[choice] - 1
    else:
        shrink = (old[choice] + old[rival]) / (alpha[choice] + alpha[rival])
        alpha[choice] *= shrink
        alpha[rival] *= shrink
        power[0], power[2] = alpha[choice] - 1, alpha[rival] - 1

    carried, change = carry_positions(lines, positions, _least_shape(chain.alpha))
    count, total, old_total = model.present[group], 0.0, 0.0
    for c in range(len(alpha)):
        total, old_total = total + alpha[c], old_total + old[c]
        if c in (choice, rival):
            change += model.shape * math.log(alpha[c] / old[c]) + slopes[c] * (alpha[c] - old[c])
            change -= count * (math.lgamma(alpha[c]) - math.lgamma(old[c]))
    change += count * (math.lgamma(total) - math.lgamma(old_total))

    accept = math.log(rng.random()) < change
    length = abs(steps[cell]) * math.exp(tuning * (accept - TARGET_ACCEPTANCE))
    steps[cell] = math.copysign(min(length, LONGEST_STEP), jump if accept else -jump)
    if accept:
        return carried
    alpha[choice], alpha[rival] = old[choice], old[rival]
    return positions
