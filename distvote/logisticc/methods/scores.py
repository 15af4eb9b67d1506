"""Proper scores and calibration of forecasts."""

import numpy as np
import xarray as xr
from scipy.special import logsumexp

from distvote.kernels.dtypes import Floats
from distvote.logisticc.methods.forecast import Predictive

SEAT_SCORES = ("pit", "crps", "log_score", "brier")


def crps(draws: Floats, observed: Floats) -> Floats:
    """E|X − y| − E|X − X′| / 2 for each column of `draws`, by sorting rather than by pairs."""
    count = len(draws)
    ordered = np.sort(draws.T, axis=1)
    spread = ordered @ (2 * np.arange(count) + 1 - count) / (count * (count - 1))
    return np.abs(ordered - observed[:, None]).mean(axis=1) - spread


def score_seats(predictive: Predictive, shares: Floats, observed: Floats) -> dict[str, Floats]:
    """Each seat's scores, from `shares` of (chain, draw, seat). A higher log score is better."""
    if not len(observed):
        return dict.fromkeys(SEAT_SCORES, observed)
    shares = shares.reshape(-1, len(observed))
    log_density = logsumexp(predictive.log_density(observed), axis=(0, 1))
    return {
        "pit": (shares < observed).mean(axis=0),
        "crps": crps(shares, observed),
        "log_score": log_density - np.log(len(shares)),
        "brier": ((shares > 0.5).mean(axis=0) - (observed > 0.5)) ** 2,
    }


def score_years(
    seat_scores: xr.Dataset, forecast: xr.Dataset, observed: xr.Dataset, interval: float = 0.95
) -> xr.Dataset:
    """By year: the seats scored and their mean scores, and each total's coverage and width.

    The arguments are a store's `scores`, `forecast` and `observed`, or one fit's forecast twice
    and the year's `observe`.

    >>> from distvote import logisticc
    >>> elections = logisticc.clean_elections(logisticc.simulate_elections(seed=1).table)
    >>> forecast = logisticc.fit_refit(elections, logisticc.held_out(elections, 2020)).forecast()
    >>> observed = logisticc.observe(elections, [2020]).squeeze()
    >>> bool(score_years(forecast, forecast, observed)["crps"] < 0.05)
    True
    """
    tail = (1 - interval) / 2
    pit = seat_scores["pit"]
    covered = ((pit >= tail) & (pit <= 1 - tail)).where(pit.notnull())
    seats = pit.count("district")
    scores = seat_scores[["crps", "log_score", "brier"]].assign(district_coverage=covered)
    summary = (scores.sum("district") / seats.where(seats > 0)).assign(seats=seats)
    for total in ("median_seat", "dem_seats"):
        draws, truth = forecast[total], observed[total]
        ends = draws.quantile([tail, 1 - tail], ["chain", "draw"], skipna=False)
        lower, upper = (ends.isel(quantile=end, drop=True) for end in (0, 1))
        summary[f"{total}_covered"] = ((lower <= truth) & (truth <= upper)).where(truth.notnull())
        summary[f"{total}_width"] = (upper - lower).where(truth.notnull())
    return summary
