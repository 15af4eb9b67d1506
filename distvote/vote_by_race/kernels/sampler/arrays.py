"""The vote model and a chain's state as plain arrays.

Each district has one row of coefficients on the cell design. Its first `terms` entries vary:

    row_j = area_sum[parent_j] + B z_j + (fixed effects, each adding to one entry)

Areas are the members of the levels above districts. Area 0 is the root, and the others follow
level by level from the top. Each level's covariance is B Bᵀ, where B is `terms` × (`terms` + 1).
Rows of B that are independent, with uniform directions and half-normal lengths, give exactly the
LKJ(1) prior with half-normal scales, and no row is special as it is in a Cholesky factor.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distvote.kernels.dtypes import Floats, Ints
from distvote.vote_by_race.kernels.patterns import split_design

_INTERLEAVED_DISTRICTS = 32


class Cells(NamedTuple):
    """The (district, cell) pairs that have respondents, by their two `patterns`."""

    patterns: Floats  # (pattern, column)
    district: NDArray[np.uint32]
    first: NDArray[np.uint32]  # flat positions in the district × pattern table
    second: NDArray[np.uint32]
    trials: Floats
    successes: Floats


class Model(NamedTuple):
    cells: Cells
    terms: int
    covariates: Floats  # (district, fixed effect); the spline's columns come last
    fixed_column: Ints  # the entry of a district's row that each fixed effect adds to
    spline_size: int
    district_parent: Ints
    area_parent: Ints
    level_start: Ints  # the first area of each upper level, then the number of areas
    coefficient_sd: float
    scale_sd: float


class State(NamedTuple):
    area_sum: Floats  # (area, term): an area's effects plus those of the areas above it
    area_factor: Floats  # (upper level, term, term + 1)
    fixed: Floats
    spline_scale: Floats  # (1,); signed, like every scale here, so that it can pass through zero
    district_standardized: Floats  # (district, term + 1): z
    district_scale: Floats  # (term,)
    district_direction: Floats  # (term, term + 1): standard normal rows, normalised for B


class Tuning(NamedTuple):
    """What warm-up learns. It changes how fast a chain mixes, and never its target."""

    precision: Floats  # (area, term + fixed, term + fixed) and
    linear: Floats  # (area, term + fixed): a Gaussian stand-in for the districts' likelihood
    district_slope: Floats  # (district, term): the likelihood's mean gradient
    scale_frequency: Floats  # (term,): one over the square root of the mass
    direction_frequency: Floats
    step_size: Floats  # (1,)


class Draws(NamedTuple):
    """Kept draws, along the first axis. The large ones are single precision."""

    coefficients: NDArray[np.float32]  # (draw, district, column)
    area_sum: NDArray[np.float32]
    factor: Floats  # (draw, level, term, term + 1), the districts' last
    fixed: Floats
    spline_scale: Floats
    acceptance_rate: Floats
    n_steps: Ints


def collapse_cells(design: Floats, trials: Floats, successes: Floats) -> Cells:
    """From the design (cell, column) and the counts (district, cell)."""
    patterns, first, second = split_design(design)
    district, cell = np.nonzero(trials)
    # Neighbours then belong to different districts, so their sums do not wait on each other.
    order = np.lexsort((district, cell, district // _INTERLEAVED_DISTRICTS))
    district, cell = district[order], cell[order]
    return Cells(
        patterns,
        district.astype(np.uint32),
        (district * len(patterns) + first[cell]).astype(np.uint32),
        (district * len(patterns) + second[cell]).astype(np.uint32),
        trials[district, cell].astype(float),
        successes[district, cell].astype(float),
    )


def empty_draws(model: Model, count: int) -> Draws:
    districts, fixed = model.covariates.shape
    return Draws(
        np.empty((count, districts, model.cells.patterns.shape[1]), np.float32),
        np.empty((count, len(model.area_parent), model.terms), np.float32),
        np.empty((count, len(model.level_start), model.terms, model.terms + 1)),
        np.empty((count, fixed)),
        np.empty(count),
        np.zeros(count),
        np.zeros(count, np.int64),
    )
