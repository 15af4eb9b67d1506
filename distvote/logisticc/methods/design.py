"""From a table of elections to the arrays of one fit. Both engines start here."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import logit

from distvote.errors import InputError
from distvote.logisticc.kernels.arrays import Grid, Priors
from distvote.logisticc.methods.covariates import code_covariates, link_seats
from distvote.logisticc.methods.elections import OWN, Elections
from distvote.logisticc.methods.history import ERROR_SCALE, History, learn_history
from distvote.logisticc.methods.refits import Refit, conceal, fittable_years
from distvote.logisticc.methods.variants import Variant

FITTED_STATUSES = ("contested", "uncontested")
FEWEST_CONTESTED = 10
"""In a fit, and in the year that a lag regression is learnt from."""


@dataclass(frozen=True)
class Design:
    """One fit's arrays, and the labels of their axes."""

    variant: Variant
    refit: Refit
    seats: pd.DataFrame
    """Every seat of the fitted and forecast years. `column` is its place among the grid's
    districts and `regression` its lag's regression; either is −1 if it has none."""
    covariates: list[str]
    regressions: list[str]
    grid: Grid
    priors: Priors


def build_design(elections: Elections, variant: Variant, refit: Refit) -> Design:
    """Conceal the forecast year's votes, then lay out the fit."""
    elections = conceal(elections, refit)
    linked = link_seats(elections)
    linked["outcome"] = variant.from_share(linked["dem_share"])
    linked["lag"] = variant.from_share(linked["lag_share"])
    seats = linked[linked["year"].isin([*refit.years, refit.target])].copy()
    fitted = seats[is_fitted(seats, refit)]
    require_contests(fitted, refit)

    history = History()
    if variant.varying and (variant.uses_history or refit.kind == "ahead"):
        others = set(fittable_years(elections)) - {*refit.years, refit.target}
        outside = linked[is_fitted(linked, Refit("in-sample", tuple(others)))]
        history = learn_history(outside, variant, variant.covariates)
    covariates = usable_covariates(fitted, variant, history)

    seats["column"] = pd.Index(fitted["lines"].unique()).get_indexer(seats["lines"])
    seats["regression"], moments = _lag_regressions(seats, linked)
    grid = _lay_out(seats[is_fitted(seats, refit)], refit, covariates, list(moments.values()))
    priors = _priors(variant, covariates, history, fitted)
    return Design(variant, refit, seats, covariates, list(moments), grid, priors)


def is_fitted(seats: pd.DataFrame, refit: Refit) -> pd.Series:
    return seats["year"].isin(refit.years) & seats["status"].isin(FITTED_STATUSES)


def imputed_seats(design: Design) -> pd.DataFrame:
    """The fitted seats whose lag is unknown, in the order of the grid's `unknown`."""
    seats = design.seats
    return seats[is_fitted(seats, design.refit) & (seats["regression"] >= 0)]


def require_contests(fitted: pd.DataFrame, refit: Refit) -> None:
    contested = fitted["dem_share"].count()
    if contested < FEWEST_CONTESTED or len(refit.years) < 2:
        raise InputError(
            f"The fit to {', '.join(map(str, refit.years))} has {contested} contested seats.",
            f"A fit needs {FEWEST_CONTESTED} over two years or more. Add seats, or narrow `years`.",
        )


def usable_covariates(fitted: pd.DataFrame, variant: Variant, history: History) -> list[str]:
    """The variant's covariates, less those that are constant and that history says nothing of."""
    varies = np.ptp(code_covariates(fitted, variant.covariates), axis=0) > 0
    always = {"intercept", "lag", *history.priors}
    return [
        name
        for name, kept in zip(variant.covariates, varies, strict=True)
        if kept or name in always
    ]


def lag_predictors(seats: pd.DataFrame) -> np.ndarray:
    """(seats, 3): an intercept, and the previous election's incumbency and presidential vote."""
    return _predictors(seats["lag_incumbent"], seats["lag_presidential"])


def _predictors(incumbent: pd.Series, presidential: pd.Series) -> np.ndarray:
    return np.column_stack([np.ones(len(incumbent)), incumbent, logit(presidential.fillna(0.5))])


def _lag_regressions(
    seats: pd.DataFrame, linked: pd.DataFrame
) -> tuple[pd.Series, dict[str, np.ndarray]]:
    """Each unknown lag's regression, and the moments of the contested seats behind each.

    A regression is learnt from the lag's own year or, if that is concealed or has too few
    contests, from the fit's other years together.
    """
    sources = linked[linked["outcome"].notna()]
    sources = sources[sources["year"].isin([*seats["year"], *seats["lag_year"]])]
    unknown = seats[seats["lag"].isna()]
    regression = pd.Series(-1, seats.index)
    moments: dict[str, np.ndarray] = {}
    groups = unknown.groupby(["lag_year", unknown["lag_presidential"].notna()])
    for (year, presidential), rows in groups.groups.items():
        known = sources["pres_dem_share"].notna()
        presidential = presidential and known.sum() >= FEWEST_CONTESTED
        training = sources[known] if presidential else sources.assign(pres_dem_share=np.nan)
        label = "pooled"
        if (training["year"] == year).sum() >= FEWEST_CONTESTED:
            training, label = training[training["year"] == year], str(year)
        label += ", with presidential vote" if presidential else ""
        values = np.column_stack(
            [_predictors(training["incumbent"], training["pres_dem_share"]), training["outcome"]]
        )
        moments[label] = values.T @ values
        regression[rows] = list(moments).index(label)
        if not presidential:
            seats.loc[rows, "lag_presidential"] = np.nan
    return regression, moments


def _lay_out(
    fitted: pd.DataFrame, refit: Refit, covariates: list[str], moments: list[np.ndarray]
) -> Grid:
    year, column = np.searchsorted(refit.years, fitted["year"]), fitted["column"].to_numpy()
    shape = len(refit.years), column.max() + 1
    values = np.zeros((shape[0], len(covariates), shape[1]))
    values[year, :, column] = np.nan_to_num(code_covariates(fitted, covariates))
    outcome, present = np.zeros(shape), np.zeros(shape)
    outcome[year, column] = fitted["outcome"].fillna(0.0)
    present[year, column] = 1.0
    side, regression = fitted["uncontested"].to_numpy(np.int64), fitted["regression"].to_numpy()
    return Grid(
        covariates=values,
        outcome=outcome,
        present=present,
        censored=np.column_stack([year, column, side])[side != 0],
        unknown=np.column_stack([year, column, regression])[regression >= 0],
        lag_predictors=np.ascontiguousarray(lag_predictors(fitted)[regression >= 0]),
        lag_moments=np.reshape(moments, (-1, 4, 4)).astype(float),
    )


def _priors(
    variant: Variant, covariates: list[str], history: History, fitted: pd.DataFrame
) -> Priors:
    columns = [*covariates, ERROR_SCALE]
    # A user's covariate has the usual priors per standard deviation, so its units do not matter.
    spread = np.array([fitted[OWN + n].std() if OWN + n in fitted else 1.0 for n in columns])
    means, sds = np.transpose([history.priors.get(n, variant.prior(n)) for n in covariates])
    sds = np.where([name in variant.priors for name in covariates], sds, sds / spread[:-1])
    squares = np.array([history.squares.get(name, 0.0) for name in columns])
    seen = squares * spread**2 > 1e-12
    # The lag's coefficient and the log of the error scale are the same on either scale.
    units = np.array([1.0 if name in ("lag", ERROR_SCALE) else variant.unit for name in columns])
    return Priors(
        coefficient_mean=means.copy(),
        coefficient_sd=sds,
        varies=np.array([*(name in variant.varying for name in covariates), bool(variant.varying)]),
        year_scale_mean=variant.scale_mean * units / spread,
        history_count=np.where(seen, float(history.count), 0.0),
        history_squares=np.where(seen, squares, 0.0),
        scale_mean=variant.scale_mean * variant.unit,
        lag_coefficient_sd=variant.unit,
        uncontested=covariates.index("uncontested") if "uncontested" in covariates else -1,
        district_effects=variant.district_effects,
        heavy_tails=variant.errors == "t",
    )
