"""What is known of each seat before its election, and the covariates coded from that."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from distvote.errors import InputError
from distvote.logisticc.methods.elections import OWN, Elections

# The president's party in each midterm election from 1862 to 2026.
_MIDTERM_PRESIDENTS = "RDRRRRDRDRRRRDDRRRDDDDDRRDDRRDRRRDDRRDDRDR"
MIDTERM_PRESIDENTS = {
    1862 + 4 * index: 1 if party == "D" else -1 for index, party in enumerate(_MIDTERM_PRESIDENTS)
}


def president(elections: Elections, years: pd.Series) -> pd.Series:
    """The president's party on election day, or NaN if the table does not reach that far."""
    parties = MIDTERM_PRESIDENTS | {
        _midterm_of_term(year): party for year, party in elections.presidents.items()
    }
    return _midterm_of_term(years).map(parties)


def _midterm_of_term(year: Any) -> Any:
    return (year - 1) // 4 * 4 + 2


def midterm_president(elections: Elections, years: pd.Series) -> pd.Series:
    """The president's party in a midterm, and 0 in other years."""
    party = president(elections, years).where(years % 4 == 2, 0)
    if party.isna().any():
        year = years[party.isna()].min()
        raise InputError(
            f"The president's party in the midterm of {year} is not known.",
            f'Add {year} = "D" or "R" to the table [presidents].',
        )
    return party


def link_seats(elections: Elections) -> pd.DataFrame:
    """Each row of the table, with what its seat's earlier rows say about it."""
    seats = elections.seats.copy()
    by_district = seats.groupby("district", sort=False)
    carried = ["year", "dem_share", "incumbent", "uncontested", "winner", "pres_dem_share"]
    before = by_district[carried].shift()
    before = before.where(seats["year"] - before["year"] <= elections.term)
    same_lines = before["year"].notna() & ~seats["redrawn"]
    first_row = pd.Series(seats.index, seats.index).mask(same_lines)
    seats["lines"] = first_row.groupby(seats["district"]).ffill().astype(int)

    holder = seats["incumbent"].replace(0.0, np.nan).fillna(seats["seat_party"])
    holder = holder.fillna(before["winner"])
    seats["holder"] = holder.groupby(seats["district"]).ffill().fillna(0.0)
    seats["midterm_president"] = midterm_president(elections, seats["year"])

    seats["lag_year"] = before["year"].fillna(seats["year"] - elections.term).astype(int)
    seats["lag_share"] = before["dem_share"].where(same_lines)
    seats["lag_uncontested"] = before["uncontested"].where(same_lines, 0.0)
    # Under new lines, the old row with this label is another place.
    seats["lag_incumbent"] = before["incumbent"].where(same_lines, seats["holder"])
    before_today = seats["pres_dem_share"].where(seats["year"] % 4 != 0)
    before_today = before_today.fillna(seats["prior_pres_dem_share"])
    seats["lag_presidential"] = before["pres_dem_share"].where(same_lines, before_today)

    seats["lean"] = _presidential_lean(seats)
    by_year, by_state = seats.groupby("year"), seats.groupby(["year", "state"])
    seats["state_lean"] = by_state["lean"].transform("mean") - by_year["lean"].transform("mean")
    seats["exposure"] = by_year["holder"].transform("mean")
    seats["earlier_gap"] = _earlier_gap(seats)
    by_lines = seats.groupby("lines")
    seats["earlier_uncontested"] = by_lines["lag_uncontested"].shift().fillna(0.0)
    seats["gained"] = seats["holder"] != by_lines["holder"].shift().fillna(seats["holder"])
    for column in seats.columns[seats.columns.str.startswith(OWN)]:
        if (name := column.removeprefix(OWN)) in COVARIATES:
            raise InputError(
                f"The covariate {name!r} has the name of a built-in one.", "Rename its column."
            )
        seats[column] -= seats[column].mean()
    return seats


def _presidential_lean(seats: pd.DataFrame) -> pd.Series:
    """The latest earlier presidential vote under the seat's lines, as a logit about its mean."""
    year = seats["year"]
    latest = logit(seats["pres_dem_share"])
    level = latest.groupby(year).mean()
    latest -= year.map(level)
    prior = logit(seats["prior_pres_dem_share"])
    # Only redrawn seats may have a prior vote, so their own mean would not be the chamber's.
    prior_level = (year - 2).map(level).where(year % 4 == 0, year.map(level))
    prior -= prior_level.fillna(prior.groupby(year).transform("mean"))
    carried = latest.fillna(prior).groupby(seats["lines"]).ffill().groupby(seats["lines"]).shift()
    lean = latest.where(year % 4 != 0).fillna(prior).fillna(carried)
    return lean.fillna(lean.groupby([year, seats["holder"]]).transform("mean")).fillna(0.0)


def _earlier_gap(seats: pd.DataFrame) -> pd.Series:
    """How far the last contested vote before the lag exceeded it, net of the national swing."""
    lines, lag = seats["lines"], logit(seats["lag_share"])
    gap = lag.groupby(lines).shift().groupby(lines).ffill() - lag
    return (gap - gap.groupby(seats["year"]).transform("mean")).fillna(0.0)


def _open(seats: pd.DataFrame) -> pd.Series:
    return seats["incumbent"] == 0


def _involuntary(seats: pd.DataFrame) -> pd.Series:
    return _open(seats) & (seats["involuntary"] | seats["lost_primary"])


COVARIATES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "intercept": lambda seats: pd.Series(1.0, seats.index),
    "lag": lambda seats: seats["lag"],
    "dem_incumbent": lambda seats: seats["incumbent"] == 1,
    "rep_incumbent": lambda seats: seats["incumbent"] == -1,
    "rep_retirement": lambda seats: _open(seats) & (seats["holder"] == -1) & ~_involuntary(seats),
    "involuntary": _involuntary,
    "south": lambda seats: seats["south"],
    "uncontested": lambda seats: seats["uncontested"],
    "lag_uncontested": lambda seats: seats["lag_uncontested"],
    "midterm_penalty": lambda seats: (
        seats["incumbent"] * (seats["incumbent"] == seats["midterm_president"])
    ),
    # The rest are ours.
    "incumbent": lambda seats: seats["incumbent"],
    "holder": lambda seats: seats["holder"],
    "lag_incumbent": lambda seats: seats["lag_incumbent"],
    "lean": lambda seats: seats["lean"],
    "midterm": lambda seats: seats["midterm_president"],
    "exposure": lambda seats: seats["exposure"],
    "state_lean": lambda seats: seats["state_lean"],
    "open_lean": lambda seats: _open(seats) * seats["lean"],
    "open_lag": lambda seats: _open(seats) * seats["lag"].fillna(0.0),
    "gained_seat": lambda seats: seats["incumbent"] * seats["gained"],
    "earlier_gap": lambda seats: seats["earlier_gap"],
    "earlier_uncontested": lambda seats: seats["earlier_uncontested"],
    "lag_uncontested_lean": lambda seats: seats["lag_uncontested"].abs() * seats["lean"],
    "south_lean": lambda seats: seats["south"] * seats["lean"],
    "south_incumbent": lambda seats: seats["south"] * seats["incumbent"],
    "south_lag_uncontested": lambda seats: seats["south"] * seats["lag_uncontested"],
}
NATIONAL_COVARIATES = ("midterm", "exposure")
"""Those with one value a year, which only the years outside a fit can identify."""


def code_covariates(seats: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    """(seats, covariates). `seats` has a `lag` on the model's scale, NaN where it is unknown."""
    for name in names:
        if name not in COVARIATES and OWN + name not in seats:
            raise InputError(
                f"There is no covariate {name!r}.", "Name its column when cleaning the elections."
            )
    columns = [COVARIATES[n](seats) if n in COVARIATES else seats[OWN + n] for n in names]
    return np.column_stack([np.asarray(column, dtype=float) for column in columns])
