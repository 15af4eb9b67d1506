"""What happened, in the form that forecasts take."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.kernels.dtypes import Floats
from distvote.logisticc.methods.covariates import link_seats, president
from distvote.logisticc.methods.elections import Elections
from distvote.logisticc.methods.forecast import add_up

MOST_UNDECIDED = 0.05
"""The share of a year's seats that may lack a result, if the chamber's totals are to be known."""


def counted_share(seats: pd.DataFrame) -> pd.Series:
    """The share by which a seat counts in the chamber: without one, 1 or 0 for its winner."""
    party = seats["uncontested"].replace(0.0, np.nan).fillna(seats["winner"])
    return seats["dem_share"].fillna((party.replace(0.0, np.nan) + 1) / 2)


def has_result(seats: pd.DataFrame) -> pd.Series:
    return counted_share(seats).notna() | seats["winner"].notna()


def continuing_seats(elections: Elections, year: int) -> pd.DataFrame:
    """The last rows of the seats whose terms run past `year`, in a staggered chamber."""
    seats = elections.seats
    serving = seats[seats["year"].between(year - elections.term + 1, year)]
    serving = serving.drop_duplicates("district", keep="last")
    return serving[serving["year"] < year]


def continuing_shares(elections: Elections, year: int) -> Floats:
    """The last known share of each continuing seat, and NaN where neither party holds it."""
    earlier = elections.seats[elections.seats["year"] < year]
    decided = earlier[has_result(earlier)].drop_duplicates("district", keep="last")
    shares = counted_share(decided.set_index("district"))
    return shares.reindex(continuing_seats(elections, year)["district"]).to_numpy(float)


def observe(elections: Elections, years: Sequence[int]) -> xr.Dataset:
    """Shares, statuses and chamber totals, by year and district.

    >>> from distvote.logisticc import clean_elections, simulate_elections
    >>> observe(clean_elections(simulate_elections(seed=1).table), [2020])["status"].shape
    (1, 100)
    """
    seats = link_seats(elections)
    seats = seats[seats["year"].isin(years)]
    # Two candidates of one party cannot change the seat's party, whoever of them wins.
    seats["winner"] = seats["winner"].fillna(seats["holder"].where(seats["same_party"]))
    seats["counted"] = counted_share(seats)
    seats["shown"] = seats["counted"].where(seats["status"] != "unusable")
    seats["same_lines_year"] = seats["lag_year"].where(seats["lines"] != seats.index)

    def spread(column: str) -> pd.DataFrame:
        wide = seats.pivot(index="year", columns="district", values=column)
        return wide.reindex(index=list(years), columns=elections.districts)

    totals = np.full((len(years), 2), np.nan)
    undecided = (~has_result(seats)).groupby(seats["year"]).mean()
    for row, (year, shares) in enumerate(spread("counted").iterrows()):
        if undecided.get(year, 1.0) <= MOST_UNDECIDED:
            totals[row] = add_up(shares.dropna().to_numpy(), continuing_shares(elections, year))
    continuing = [len(continuing_seats(elections, year)) for year in years]
    up = spread("status").notna().sum(axis=1).to_numpy()
    unopposed = (spread("uncontested").fillna(0) != 0).sum(axis=1).to_numpy()
    by_seat = ("year", "district")
    return xr.Dataset(
        {
            "dem_share": (by_seat, spread("shown").to_numpy(float)),
            "status": (by_seat, spread("status").astype(object).fillna("absent").to_numpy(object)),
            "holder": (by_seat, spread("holder").to_numpy(float)),
            "lag_year": (by_seat, spread("same_lines_year").to_numpy(float)),
            "south": (by_seat, spread("south").to_numpy(float)),
            "median_seat": ("year", totals[:, 0]),
            "dem_seats": ("year", totals[:, 1]),
            "chamber_size": ("year", (up + continuing).astype(float)),
            "president": ("year", president(elections, pd.Series(years)).to_numpy(float)),
            "uncontested_rate": ("year", unopposed / up),
        },
        coords={"year": list(years), "district": elections.districts},
    )
