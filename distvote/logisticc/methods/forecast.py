"""Predictive draws for every seat of one year, and the chamber that they add up to."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special, stats

from distvote.kernels.dtypes import Floats
from distvote.logisticc.kernels.arrays import LAG
from distvote.logisticc.methods.covariates import code_covariates
from distvote.logisticc.methods.design import Design, imputed_seats, lag_predictors
from distvote.logisticc.methods.variants import Variant

_NEWTON_STEPS = 6


@dataclass(frozen=True)
class NationalVote:
    """A poll average of the Democratic two-party share, and the sd of its error."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Predictive:
    """Each draw's distribution of each seat's share. Arrays broadcast to (chain, draw, seat)."""

    variant: Variant
    location: Floats
    scale: Floats
    dof: Floats

    def select(self, seats: np.ndarray) -> Predictive:
        return replace(self, location=self.location[..., seats])

    def _beta_shapes(self) -> tuple[Floats, Floats]:
        # At an even vote, a beta with this precision has a logit with sd near `scale`.
        mean, precision = special.expit(self.location), 4 / self.scale**2
        return mean * precision, (1 - mean) * precision

    def below(self, share: float | Floats) -> Floats:
        """P(vote < share)"""
        if self.variant.errors == "beta":
            return special.betainc(*self._beta_shapes(), share)
        standard = (self.variant.from_share(share) - self.location) / self.scale
        if self.variant.errors == "t":
            return special.stdtr(self.dof, standard)
        return special.ndtr(standard)

    def log_density(self, share: Floats) -> Floats:
        """On the scale of shares for every variant, so that their log scores compare."""
        if self.variant.errors == "beta":
            return stats.beta.logpdf(share, *self._beta_shapes())
        standard = (self.variant.from_share(share) - self.location) / self.scale
        if self.variant.errors == "t":
            kernel = -(self.dof + 1) / 2 * np.log1p(standard**2 / self.dof)
            density = stats.t.logpdf(0, self.dof) + kernel
        else:
            density = -(standard**2 + np.log(2 * np.pi)) / 2
        stretch = np.log(share * (1 - share)) if self.variant.scale == "logit" else 0.0
        return density - np.log(self.scale) - stretch

    def draw(self, side: Floats, rng: np.random.Generator) -> Floats:
        """Shares, above one half where `side` is 1 and below it where `side` is −1."""
        shape = self.location.shape
        if self.variant.errors == "beta":
            shares = rng.beta(*self._beta_shapes())
        else:
            heavy = self.variant.errors == "t"
            errors = rng.standard_t(self.dof, shape) if heavy else rng.standard_normal(shape)
            shares = self.variant.to_share(self.location + self.scale * errors)
        # Replacing only the draws that fell on the wrong side leaves an exact truncated draw.
        wrong = (side != 0) & (side * (shares - 0.5) <= 0)
        side, location, scale, dof = (
            np.broadcast_to(array, shape)[wrong]
            for array in (side, self.location, self.scale, self.dof)
        )
        mirrored = Predictive(self.variant, -side * location, scale, dof)
        lower = mirrored._quantile(rng.random(len(side)) * mirrored.below(0.5))
        shares[wrong] = 0.5 + side * np.maximum(0.5 - lower, 1e-6)
        return shares

    def _quantile(self, probability: Floats) -> Floats:
        probability = np.maximum(probability, 1e-300)
        if self.variant.errors == "beta":
            return special.betaincinv(*self._beta_shapes(), probability)
        heavy = self.variant.errors == "t"
        errors = special.stdtrit(self.dof, probability) if heavy else special.ndtri(probability)
        return self.variant.to_share(self.location + self.scale * errors)


@dataclass(frozen=True)
class YearDraws:
    """All that a year's seats depend on but their covariates and own errors.

    Arrays start with (chain, draw). Counterfactuals reuse one of these with other covariates.
    """

    design: Design
    seats: pd.DataFrame
    coefficients: Floats
    error_scale: Floats
    dof: Floats
    district_effect: Floats
    lag: Floats

    def predictive(self, **changes: pd.Series | float) -> Predictive:
        """The seats' distributions, with some columns of their table changed."""
        covariates = code_covariates(self.seats.assign(**changes), self.design.covariates)
        covariates[:, LAG] = 0.0
        location = self.coefficients @ covariates.T + self.district_effect
        location += self.coefficients[..., LAG, None] * self.lag
        return Predictive(self.design.variant, location, self.error_scale, self.dof)


def draw_year(design: Design, draws: xr.Dataset, year: int, rng: np.random.Generator) -> YearDraws:
    """Draw one year's effects, shared by all its seats, and what is unknown about each seat.

    A fitted year keeps its coefficients, error scale and imputed lags, and gets a fresh national
    trend.
    """
    seats = design.seats[design.seats["year"] == year]
    shape = draws["dof"].shape
    effects = draws["year_scale"].values * rng.standard_normal(draws["year_scale"].shape)
    if year in design.refit.years:
        effects[..., 1:] = draws["year_effect"].sel(year=year).values[..., 1:]
        error_scale = draws["yearly_error_scale"].sel(year=year).values
    else:
        spread = draws["error_scale_spread"].values * rng.standard_normal(shape)
        error_scale = draws["error_scale"].values * np.exp(spread)

    column = seats["column"].to_numpy()
    district_effect = draws["district_effect"].values[..., column]
    new = rng.standard_normal((*shape, (column < 0).sum()))
    district_effect[..., column < 0] = draws["district_scale"].values[..., None] * new

    lag = np.tile(seats["lag"].to_numpy(), (*shape, 1))
    predictors = lag_predictors(seats)
    for regression in range(len(design.regressions)):
        rows = seats["regression"].to_numpy() == regression
        expected = draws["lag_coefficient"].values[:, :, regression] @ predictors[rows].T
        scale = draws["lag_scale"].values[..., regression, None]
        lag[..., rows] = expected + scale * rng.standard_normal(expected.shape)
    # The fit drew these lags together with the district effects, and knowing the year's votes.
    place = imputed_seats(design).index.get_indexer(seats.index)
    lag[..., place >= 0] = draws["imputed_lag"].values[..., place[place >= 0]]
    return YearDraws(
        design,
        seats,
        draws["coefficient"].values + effects,
        error_scale[..., None],
        draws["dof"].values[..., None],
        district_effect,
        lag,
    )


def condition_on_poll(year: YearDraws, poll: NationalVote, rng: np.random.Generator) -> YearDraws:
    """Shift each draw's national trend, given a poll of the mean vote if all seats were contested.

    The mean vote moves toward the poll by the Kalman gain, which is exact conditioning when its
    forecast is normal. Reweighting the draws would leave few of them under a tight poll.
    """
    variant = year.design.variant
    location = year.predictive(uncontested=0.0).location
    national = variant.to_share(location).mean(axis=-1)
    gain = national.var() / (national.var() + poll.sd**2)
    target = national + gain * (rng.normal(poll.mean, poll.sd, national.shape) - national)
    target = np.clip(target, 0.05, 0.95)
    shift = np.zeros_like(national)
    for _ in range(_NEWTON_STEPS):
        shares = variant.to_share(location + shift[..., None])
        slope = (shares * (1 - shares)).mean(axis=-1) if variant.scale == "logit" else 1.0
        shift += np.clip((target - shares.mean(axis=-1)) / slope, -1, 1)
    coefficients = year.coefficients.copy()
    coefficients[..., 0] += shift
    return replace(year, coefficients=coefficients)


def same_party_share(seats: pd.DataFrame) -> pd.Series:
    """1 or 0 where both candidates are of one party, and NaN elsewhere."""
    party = seats["uncontested"].replace(0.0, np.nan).fillna(seats["holder"].replace(0.0, np.nan))
    return ((party + 1) / 2).where(seats["same_party"])


def draw_shares(seats: pd.DataFrame, predictive: Predictive, rng: np.random.Generator) -> Floats:
    """Each seat's share: on its party's side if unopposed, and 1 or 0 if same-party."""
    shares = predictive.draw(seats["uncontested"].to_numpy(), rng)
    certain = same_party_share(seats).to_numpy()
    return np.where(np.isnan(certain), shares, certain)


def add_up(shares: Floats, continuing: Floats) -> tuple[Floats, Floats]:
    """The median seat's share and the Democratic seats, with the seats that are not up."""
    continuing = continuing[~np.isnan(continuing)]
    others = np.broadcast_to(continuing, (*shares.shape[:-1], len(continuing)))
    chamber = np.concatenate([shares, others], axis=-1)
    return np.median(chamber, axis=-1), (chamber > 0.5).sum(axis=-1).astype(float)
