"""The arrays of one fit: its data, its priors and the state of a chain.

Seats are laid out as a grid of T years by D districts, with gaps masked, so that every pass over
them is a loop that vectorises. There are K covariates and G regressions for unknown lags. This
module does not import numba.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from distvote.kernels.dtypes import Floats, Ints

LAG = 1
"""The position of the lagged vote among the covariates. The intercept is first."""

DOF_SHAPE = 3.0
DOF_RATE = 0.5


class Grid(NamedTuple):
    """The data of one fit."""

    covariates: Floats
    """(T, K, D). A chain fills unknown lags in its own copy."""
    outcome: Floats
    """(T, D). A chain fills censored outcomes in its own copy."""
    present: Floats
    """(T, D): 1 where the district has a fitted seat, else 0."""
    censored: Ints
    """(C, 3): year, district and side (1 or −1) of each uncontested seat."""
    unknown: Ints
    """(U, 3): year, district and regression of each seat whose lag is unknown."""
    lag_predictors: Floats
    """(U, 3): the predictors of those lags."""
    lag_moments: Floats
    """(G, 4, 4): cross-products of (1, two more predictors, lag) over contested seats."""


class Priors(NamedTuple):
    """The switches and priors. Column K, after the covariates, is the log of the error scale."""

    coefficient_mean: Floats
    """(K,)"""
    coefficient_sd: Floats
    """(K,)"""
    varies: NDArray[np.bool_]
    """(K + 1,): whether the column has year effects."""
    year_scale_mean: Floats
    """(K + 1,): the mean of each year scale's exponential prior."""
    history_count: Floats
    """(K + 1,): how many year effects were seen outside the fit."""
    history_squares: Floats
    """(K + 1,): their sum of squares."""
    scale_mean: float
    """The mean of the exponential priors of the error, district and lag scales."""
    lag_coefficient_sd: float
    uncontested: int
    """The position of the uncontested covariate, or −1."""
    district_effects: bool
    heavy_tails: bool


class State(NamedTuple):
    """A chain between iterations. Kernels change these arrays in place."""

    position: Floats
    """((T + 1)(K + 1) + 1,): T rows of year effects, a row of base values, the district scale."""
    year_scale: Floats
    """(K + 1,)"""
    dof: Floats
    """(1,)"""
    lag_coefficients: Floats
    """(G, 3)"""
    lag_scale: Floats
    """(G,)"""
    error_variance: Floats
    """(T, D): 1 / weight. A t error is a normal one with this variance, times the scale squared."""
    outcome: Floats
    """(T, D), with censored outcomes filled in."""
    step_size: Floats
    """(1,): of the Hamiltonian move."""


class Trace(NamedTuple):
    """The kept draws, each array with a first axis of draws."""

    position: Floats
    year_scale: Floats
    dof: Floats
    lag_coefficients: Floats
    lag_scale: Floats
    district_effect: Floats
    lag: Floats
