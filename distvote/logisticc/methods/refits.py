"""Which years each fit uses, and what it is allowed to see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from distvote.errors import InputError
from distvote.logisticc.methods.elections import (
    PRESIDENTIAL_COLUMNS,
    Elections,
    decade_of,
    opens_decade,
)

FEWEST_ELECTIONS = 3
DEFAULT_WINDOW = 4


@dataclass(frozen=True)
class Refit:
    """One fit: its years, and the year that it forecasts unless it is in sample."""

    kind: Literal["held-out", "in-sample", "ahead"]
    years: tuple[int, ...]
    target: int | None = None

    @property
    def name(self) -> str:
        return f"{self.kind}-{self.target or f'{self.years[0]}-{self.years[-1]}'}"

    @property
    def last_year(self) -> int:
        return max(*self.years, self.target or 0)


def fittable_years(elections: Elections) -> list[int]:
    """The years with a contested seat under unchanged lines, less those that open a decade."""
    years = elections.seats["year"][elections.seats["status"] == "contested"]
    if elections.redistricted:
        years = years[~opens_decade(years)]
    return sorted(set(years.tolist()))


def decades(elections: Elections, span: Sequence[int] | None = None) -> list[tuple[int, ...]]:
    """The fittable years from `span`'s first to its last, by redistricting decade."""
    years = pd.Series(fittable_years(elections), dtype=int)
    if span:
        years = years[years.between(*span)]
    return [tuple(group.tolist()) for _, group in years.groupby(decade_of(years))]


def held_out(elections: Elections, year: int, span: Sequence[int] | None = None) -> Refit:
    """The fit to the rest of `year`'s decade.

    >>> from distvote.logisticc import clean_elections, simulate_elections
    >>> held_out(clean_elections(simulate_elections(seed=1).table), 2016).years
    (2014, 2018, 2020)
    """
    for decade in decades(elections, span):
        if year in decade and len(decade) >= FEWEST_ELECTIONS:
            return Refit("held-out", tuple(other for other in decade if other != year), year)
    raise InputError(
        f"{year} is not one of {FEWEST_ELECTIONS} or more fittable elections in its decade.",
        "Choose another year, or forecast it ahead.",
    )


def in_sample(years: Sequence[int]) -> Refit:
    """The fit to all of these years.

    >>> in_sample([2014, 2016, 2018, 2020]).name
    'in-sample-2014-2020'
    """
    return Refit("in-sample", tuple(sorted(years)))


def ahead(elections: Elections, year: int, window: int = DEFAULT_WINDOW) -> Refit:
    """The fit to the last `window` fittable elections before `year`, across decades.

    >>> from distvote.logisticc import clean_elections, simulate_elections
    >>> ahead(clean_elections(simulate_elections(seed=1).table), 2016).years
    (2006, 2008, 2010, 2014)
    """
    if not (elections.seats["year"] == year).any():
        raise InputError(
            f"The elections table has no rows for {year}, which is to be forecast ahead.",
            "Add a row for each seat, with its incumbent and with the votes left blank.",
        )
    earlier = [other for other in fittable_years(elections) if other < year]
    if len(earlier) < FEWEST_ELECTIONS:
        raise InputError(
            f"The elections table has {len(earlier)} fittable elections before {year}.",
            f"A forecast ahead needs {FEWEST_ELECTIONS}. Add earlier years.",
        )
    return Refit("ahead", tuple(earlier[-window:]), year)


def conceal(elections: Elections, refit: Refit) -> Elections:
    """The table with every trace of the forecast year's votes removed.

    Everything that a fit or a forecast reads is derived from the result, so this is the only
    place that guards against leaks.
    """
    year = refit.target
    if year is None:
        return elections
    seats = (elections.until(year) if refit.kind == "ahead" else elections).seats.copy()
    now = seats["year"] == year
    seats.loc[now, ["dem_share", "winner"]] = np.nan
    seats.loc[now, "status"] = "concealed"
    # At a seat's next election, the party that holds it is the concealed winner.
    seats.loc[seats.groupby("district")["year"].shift() == year, "seat_party"] = np.nan
    if year % 4 == 0:
        latest, prior = PRESIDENTIAL_COLUMNS
        seats.loc[seats["year"].between(year, year + 3), latest] = np.nan
        seats.loc[seats["year"].between(year + 1, year + 4), prior] = np.nan
    return replace(elections, seats=seats)
