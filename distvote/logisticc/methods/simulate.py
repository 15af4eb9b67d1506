"""Elections simulated from the paper's model, with known parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit

from distvote.logisticc.methods.covariates import MIDTERM_PRESIDENTS, code_covariates
from distvote.logisticc.methods.elections import SENATE_TERM, SOUTH, decade_of
from distvote.readers.states import STATES

_COEFFICIENTS = {
    "intercept": 0.0,
    "lag": 0.7,
    "dem_incumbent": 0.3,
    "rep_incumbent": -0.3,
    "rep_retirement": 0.0,
    "involuntary": 0.0,
    "south": -0.05,
    "midterm_penalty": -0.25,
}
_YEAR_SCALES = {"intercept": 0.1, "lag": 0.04, "dem_incumbent": 0.04, "rep_incumbent": 0.04}


@dataclass(frozen=True)
class Truth:
    """The parameters of a simulation, on the logit scale."""

    coefficients: Mapping[str, float] = field(default_factory=lambda: _COEFFICIENTS)
    year_scales: Mapping[str, float] = field(default_factory=lambda: _YEAR_SCALES)
    error_scale: float = 0.17
    error_scale_spread: float = 0.08
    district_scale: float = 0.08
    dof: float = 6.0


@dataclass(frozen=True)
class Simulation:
    table: pd.DataFrame
    """An elections table, as a user would give it."""
    truth: Truth
    latent_share: pd.Series
    """Every row's share, including those that the table hides."""


def simulate_elections(
    seats: int = 100,
    years: Sequence[int] = range(2002, 2021, 2),
    *,
    staggered: bool = False,
    without_votes: Sequence[int] = (),
    truth: Truth | None = None,
    seed: int = 0,
) -> Simulation:
    """A chamber redrawn each decade or, if `staggered`, a senate with six-year terms.

    Safe seats often go uncontested. The years in `without_votes` have candidates only.

    >>> simulate_elections(staggered=True, seed=1).table.groupby("year").size().tolist()[:3]
    [34, 33, 33]
    """
    truth, rng = truth or Truth(), np.random.default_rng(seed)
    states = sorted(STATES)
    number = np.arange(seats)
    chamber = pd.DataFrame({"state": np.resize(states, seats), "district": number // 50 + 1})
    lean, district_effect = np.zeros(seats), np.zeros(seats)
    previous = np.zeros(seats)
    tables, latent = [], []
    for index, year in enumerate(years):
        redrawn = index == 0 or (not staggered and decade_of(year) != decade_of(years[index - 1]))
        if redrawn:
            district_effect = truth.district_scale * rng.standard_normal(seats)
            previous = lean = 0.6 * rng.standard_normal(seats)
        up = number % (SENATE_TERM // 2) == index % 3 if staggered else number >= 0
        table = _candidates(chamber[up], previous[up], year, rng)
        location, scale = _location_and_scale(table, previous[up], truth, rng)
        vote = location + district_effect[up] + scale * rng.standard_t(truth.dof, len(table))
        # Parties stay out of races that they would lose, as the censoring assumes.
        absent = rng.random(len(table)) < 0.35 * (np.abs(location) > 0.9) * (vote * location > 0)
        if index == 0 or year % 4 == 0:
            lean = 0.5 * lean + 0.35 * previous + 0.1 * rng.standard_normal(seats)
        tables.append(
            table.drop(columns=["south", "midterm_president"])
            .rename(columns={"holder": "seat_party"})
            .assign(
                dem_share=np.where(absent | (year in without_votes), np.nan, expit(vote)),
                uncontested=(absent * np.sign(vote)).astype(int),
                pres_dem_share=np.nan if year in without_votes else expit(lean[up]),
                redrawn=int(redrawn and not staggered),
            )
        )
        latent.append(expit(vote))
        previous = previous.copy()
        previous[up] = vote
    table = pd.concat(tables, ignore_index=True).astype({"involuntary": int, "lost_primary": int})
    return Simulation(table, truth, pd.Series(np.concatenate(latent)))


def _candidates(
    chamber: pd.DataFrame, previous: np.ndarray, year: int, rng: np.random.Generator
) -> pd.DataFrame:
    holder = np.sign(previous).astype(int)
    fate = rng.random(len(chamber))
    return chamber.assign(
        year=year,
        incumbent=holder * (fate > 0.15),
        holder=holder,
        involuntary=fate < 0.05,
        lost_primary=fate < 0.015,
        south=chamber["state"].isin(SOUTH),
        midterm_president=MIDTERM_PRESIDENTS.get(year, 0),
    )


def _location_and_scale(
    table: pd.DataFrame, lag: np.ndarray, truth: Truth, rng: np.random.Generator
) -> tuple[np.ndarray, float]:
    names = list(truth.coefficients)
    coefficients = rng.normal(
        list(truth.coefficients.values()), [truth.year_scales.get(name, 0.0) for name in names]
    )
    scale = truth.error_scale * np.exp(truth.error_scale_spread * rng.standard_normal())
    return code_covariates(table.assign(lag=lag), names) @ coefficients, scale
