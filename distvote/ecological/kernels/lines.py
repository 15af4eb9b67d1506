"""Lines through precincts' tables along which the likelihood is constant.

A precinct's table holds X_r · β_rc, the share of its people who are in group r and make choice c.
The likelihood sees only its column sums. Let one group trade with a partner: its cell for one
choice rises, its other cells fall in proportion, and the partner's cells do the opposite. Both
margins stay fixed, so only the Dirichlet prior decides where on this line the table lies:

    density ∝ Π_rising (slack + down)^power · Π_falling (slack + up)^power,    down + up = width

`down` and `up` are the distances to the two ends, where some cell reaches 0. Rows 0 to C − 1 of
`slack` and `power` rise: the group's own cell, and the partner's other cells divided by their
proportions. Row C (the group's other cells together) and row C + 1 (the partner's cell) fall.
Holding slacks, not cells, keeps a cell of 1e-30 exact beside one of 0.5.

A position is log(down / up). Precincts lie along the last axis, so that every loop vectorises.
"""

import math
from typing import NamedTuple

import numpy as np

from distvote.kernels.accelerate import kernel, vector_kernel
from distvote.kernels.dtypes import Floats
from distvote.kernels.elementary import exp, log

SMALLEST_CELL = 1e-150
"""Cells are held above this, so that their products and ratios stay within double precision."""
FARTHEST = 350.0
MATCHING_STEPS = 3
PROPOSAL_SCALE = 0.8
"""Of the t proposal, in standard deviations of the position."""


class Lines(NamedTuple):
    slack: Floats
    """(choice + 2, precinct)"""
    power: Floats
    """(choice + 2, precinct)"""
    width: Floats
    proportions: Floats
    """(choice, precinct): how the group's other cells share their total."""


@vector_kernel
def draw_lines(
    own: Floats, other: Floats, own_alpha: Floats, other_alpha: Floats, choice: int
) -> tuple[Lines, Floats]:
    """The lines for one choice, and where the tables lie on them.

    `own`, `other` and `other_alpha` are (choice, precinct): the group's and its partners'.
    """
    choices, count = own.shape
    slack, power = np.empty((choices + 2, count)), np.empty((choices + 2, count))
    proportions, rest = np.empty((choices, count)), np.zeros(count)
    down, width, position = np.empty(count), np.empty(count), np.empty(count)
    rest_alpha = 0.0
    for c in range(choices):
        if c != choice:
            rest_alpha += own_alpha[c]
            for h in range(count):
                rest[h] += own[c, h]
    for h in range(count):
        slack[choice, h] = down[h] = own[choice, h]
        power[choice, h] = own_alpha[choice] - 1
    for c in range(choices):
        if c != choice:
            for h in range(count):
                proportions[c, h] = own[c, h] / rest[h]
                slack[c, h] = other[c, h] / proportions[c, h]
                down[h] = min(down[h], slack[c, h])
            for h in range(count):
                power[c, h] = other_alpha[c, h] - 1
    for c in range(choices):
        for h in range(count):
            slack[c, h] -= down[h]
    for h in range(count):
        up = min(rest[h], other[choice, h])
        slack[choices, h] = rest[h] - up
        slack[choices + 1, h] = other[choice, h] - up
        width[h] = down[h] + up
        position[h] = log(down[h] / up)
    for h in range(count):
        power[choices, h] = rest_alpha - 1
        power[choices + 1, h] = other_alpha[choice, h] - 1
    return Lines(slack, power, width, proportions), position


@vector_kernel
def _distances(width: Floats, position: Floats) -> Floats:
    """`down` and `up`, as (2, precinct)."""
    distances = np.empty((2, len(width)))
    for h in range(len(width)):
        odds = exp(min(max(position[h], -FARTHEST), FARTHEST))
        up = width[h] / (1 + odds)
        distances[0, h] = width[h] * (odds / (1 + odds))
        distances[1, h] = up
    return distances


@vector_kernel
def place_tables(lines: Lines, position: Floats, own: Floats, other: Floats, choice: int) -> None:
    """Write the cells at these positions into `own` and `other`."""
    slack, proportions = lines.slack, lines.proportions
    choices, count = own.shape
    distances = _distances(lines.width, position)
    for h in range(count):
        own[choice, h] = max(slack[choice, h] + distances[0, h], SMALLEST_CELL)
        other[choice, h] = max(slack[choices + 1, h] + distances[1, h], SMALLEST_CELL)
    for c in range(choices):
        if c != choice:
            for h in range(count):
                rest, partner = slack[choices, h] + distances[1, h], slack[c, h] + distances[0, h]
                own[c, h] = max(proportions[c, h] * rest, SMALLEST_CELL)
                other[c, h] = max(proportions[c, h] * partner, SMALLEST_CELL)


@vector_kernel
def log_density(lines: Lines, position: Floats) -> Floats:
    """Of each position, with the Jacobian down · up, up to terms that are constant on the line."""
    slack, power = lines.slack, lines.power
    rows, count = slack.shape
    distances, density = _distances(lines.width, position), np.empty(count)
    for h in range(count):
        jacobian = position[h] + 2 * log(distances[1, h])
        density[h] = jacobian if abs(position[h]) < FARTHEST else -np.inf
    for row in range(rows):
        end = 0 if row < rows - 2 else 1
        for h in range(count):
            density[h] += power[row, h] * log(slack[row, h] + distances[end, h])
    return density


@vector_kernel
def locate(lines: Lines, least_shape: float) -> tuple[Floats, Floats]:
    """The rough mean and standard deviation of each position. They only steer proposals.

    Near a point, (slack + down)^power acts like down^(power · down / (slack + down)), which makes
    the density a Beta. Its logit has mean ψ(a) − ψ(b) and variance ψ'(a) + ψ'(b).
    """
    slack, power, width = lines.slack, lines.power, lines.width
    rows, count = slack.shape
    shapes, distances = np.ones((2, count)), np.empty((2, count))
    for _ in range(MATCHING_STEPS):
        for h in range(count):
            a, b = max(shapes[0, h], least_shape), max(shapes[1, h], least_shape)
            # Roughly e^ψ: for a small shape, a typical point is far below the mean.
            a, b = a * a * a / (a * a + 0.6 * a + 0.2), b * b * b / (b * b + 0.6 * b + 0.2)
            distances[0, h], distances[1, h] = a * width[h] / (a + b), b * width[h] / (a + b)
            shapes[0, h] = shapes[1, h] = 1.0
        for row in range(rows):
            end = 0 if row < rows - 2 else 1
            for h in range(count):
                distance = distances[end, h]
                shapes[end, h] += power[row, h] * distance / (slack[row, h] + distance)
    centre, spread = np.empty(count), np.empty(count)
    for h in range(count):
        a, b = max(shapes[0, h], least_shape), max(shapes[1, h], least_shape)
        centre[h] = log((a + 0.5) / (b + 0.5)) - 1 / a + 1 / b
        spread[h] = math.sqrt(1 / (a * a) + 1 / (b * b) + (a + b + 1) / ((a + 0.5) * (b + 0.5)))
    return centre, spread


class Positions(NamedTuple):
    """Where the tables lie on their lines, with what `log_density` and `locate` say there."""

    value: Floats
    density: Floats
    centre: Floats
    spread: Floats


@kernel
def _uniforms(count: int, rng: np.random.Generator) -> Floats:
    uniforms = np.empty(count)
    for h in range(count):
        uniforms[h] = rng.random()
    return uniforms


@vector_kernel
def redraw_positions(lines: Lines, at: Positions, rng: np.random.Generator) -> None:
    """One independence Metropolis step on every line.

    The proposal is Student's t with 2 degrees of freedom. Its quantiles need only a square root,
    and its tails are heavier than any line's, so no table can get stuck far out.
    """
    value, density, centre, spread = at
    count = len(value)
    proposed, odds = _uniforms(count, rng), np.empty(count)
    for h in range(count):
        u, scale = proposed[h], PROPOSAL_SCALE * spread[h]
        old, new = (value[h] - centre[h]) / scale, (2 * u - 1) / math.sqrt(2 * u * (1 - u))
        proposed[h] = centre[h] + scale * new
        ratio = (2 + new * new) / (2 + old * old)
        odds[h] = ratio * math.sqrt(ratio)
    reached, thresholds = log_density(lines, proposed), _uniforms(count, rng)
    for h in range(count):
        accept = thresholds[h] < odds[h] * exp(reached[h] - density[h])
        value[h] = proposed[h] if accept else value[h]
        density[h] = reached[h] if accept else density[h]


@vector_kernel
def carry_positions(lines: Lines, at: Positions, least_shape: float) -> tuple[Positions, float]:
    """Move every table so that it keeps its standardised position under changed `lines`.

    Also returns the log of the ratio of densities times the move's Jacobian.
    """
    centre, spread = locate(lines, least_shape)
    old_value, old_density, old_centre, old_spread = at
    value, change = np.empty(len(centre)), 0.0
    for h in range(len(centre)):
        stretch = spread[h] / old_spread[h]
        value[h] = centre[h] + stretch * (old_value[h] - old_centre[h])
        change += log(stretch)
    density = log_density(lines, value)
    for h in range(len(centre)):
        change += density[h] - old_density[h]
    return Positions(value, density, centre, spread), change
