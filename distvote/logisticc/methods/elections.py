"""The elections table, one row for each seat and year, validated and in one spelling."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from distvote.errors import InputError
from distvote.readers.districts import (
    STATE_COLUMNS,
    Geography,
    district_columns,
    find_district_column,
    parse_state,
    read_districts,
    sort_districts,
)
from distvote.readers.spelling import fold
from distvote.readers.table import Table, read_table

REQUIRED_COLUMNS = ("year", "incumbent")
PARTY_COLUMNS = ("incumbent", "uncontested", "seat_party", "winner")
FLAG_COLUMNS = ("redrawn", "same_party", "involuntary", "lost_primary")
PRESIDENTIAL_COLUMNS = ("pres_dem_share", "prior_pres_dem_share")
VOTE_COLUMNS = ("dem_share", "dem_votes", "rep_votes")
KNOWN_COLUMNS = (*VOTE_COLUMNS, *PARTY_COLUMNS, *FLAG_COLUMNS, *PRESIDENTIAL_COLUMNS)
OWN = "own:"
"""What precedes a user's covariate in `Elections.seats`, so that it can clash with no column."""

FIRST_YEAR, LAST_YEAR = 1860, 2200
MAX_SEATS = 10_000
SENATE_TERM = 6
_ENOUGH_RACES = 30
"""To tell a miscoded column from chance."""

PARTIES = (
    dict.fromkeys(["1", "+1", "D", "Dem", "Democrat", "Democratic"], 1.0)
    | dict.fromkeys(["-1", "R", "Rep", "Republican", "GOP"], -1.0)
    | dict.fromkeys(["0", "open", "neither", "I", "Independent", "other"], 0.0)
)
SOUTH = frozenset({"AL", "AR", "FL", "GA", "LA", "MS", "NC", "SC", "TN", "TX", "VA"})


@dataclass(frozen=True)
class Elections:
    """A chamber's elections, as `clean_elections` returns them."""

    seats: pd.DataFrame
    """One row for each seat and year, sorted by year and district. Parties are 1, −1 or 0."""
    term: int
    """The years between a seat's elections."""
    redistricted: bool
    """Whether a decade's first election is held under new lines, and so supplies lags only."""
    presidents: Mapping[int, int] = field(default_factory=dict)
    """The president's party on election day, for years past the built-in table."""

    def until(self, year: int) -> Elections:
        """These elections without the rows after `year`."""
        return replace(self, seats=self.seats[self.seats["year"] <= year])

    @property
    def districts(self) -> list[str]:
        return sort_districts(self.seats["district"])

    @property
    def years_with_votes(self) -> list[int]:
        return sorted(set(self.seats["year"][self.seats["dem_share"].notna()].tolist()))


def wanted_columns(geography: Geography, covariates: Sequence[str]) -> tuple[list[str], list[str]]:
    """The required and the optional columns, for `read_table`."""
    optional = [*KNOWN_COLUMNS, *district_columns(geography), *STATE_COLUMNS]
    return [*REQUIRED_COLUMNS, *covariates], optional


def clean_elections(
    table: pd.DataFrame | Table,
    geography: Geography = "congress",
    *,
    covariates: Sequence[str] = (),
    state: str | None = None,
    term: int | None = None,
    redistricted: bool | None = None,
    presidents: Mapping[int, int] | None = None,
) -> Elections:
    """Validate a table of elections and give each row its status.

    `covariates` names further numeric columns to keep. `term` defaults to the commonest gap
    between a seat's elections, and `redistricted` to true unless that is six years.

    >>> table = pd.DataFrame({"year": 2018, "district": ["tx1", "tx2"], "incumbent": ["R", "D"],
    ...                       "dem_votes": [30, 80], "rep_votes": [70, 0]})
    >>> clean_elections(table).seats[["district", "dem_share", "uncontested", "status"]]
      district  dem_share  uncontested       status
    0    TX-01        0.3          0.0    contested
    1    TX-02        NaN          1.0  uncontested
    """
    if isinstance(table, pd.DataFrame):
        table = read_table(table, *wanted_columns(geography, covariates), key="elections")
    seats = _read_labels(table, geography, state)
    for column in PARTY_COLUMNS:
        seats[column] = _read_party(table, column)
    for column in FLAG_COLUMNS:
        seats[column] = table.flags(column, blank_ok=True) if column in table else np.nan
    for column in PRESIDENTIAL_COLUMNS:
        seats[column] = _read_presidential(table, column)
    _read_votes(table, seats)
    _check_incumbents(table, seats)
    for column in covariates:
        if fold(column) in map(fold, KNOWN_COLUMNS):
            raise InputError(
                f"The covariate {column!r} has the name of a column with its own meaning.",
                "Take it out of the covariates, or copy the column under another name.",
            )
        seats[OWN + column] = table.numbers(column)

    order = {label: rank for rank, label in enumerate(sort_districts(seats["district"]))}
    seats = seats.iloc[np.lexsort([seats["district"].map(order), seats["year"]])]
    seats = seats.reset_index(drop=True)
    if term is None:
        gaps = seats.groupby("district")["year"].diff().dropna()
        term = int(gaps.mode().iloc[0]) if len(gaps) else 2
    if redistricted is None:
        redistricted = term != SENATE_TERM
    if "redrawn" not in table and redistricted:
        seats["redrawn"] = decade_of(seats["year"] - term) != decade_of(seats["year"])
    for column in FLAG_COLUMNS:
        seats[column] = seats[column] == 1
    # Before the first year that names incumbents, a blank is no open seat. Such years supply lags.
    seats["redrawn"] |= seats["year"] < seats["year"][seats["incumbent"].notna()].min()
    seats["incumbent"] = seats["incumbent"].fillna(0.0)
    seats["status"] = np.select(
        [
            seats["same_party"],
            seats["dem_share"].isna() & (seats["uncontested"] == 0),
            seats["redrawn"],
            seats["uncontested"] != 0,
        ],
        ["same-party", "unusable", "redrawn", "uncontested"],
        "contested",
    )
    return Elections(seats, term, redistricted, dict(presidents or {}))


def decade_of(year: pd.Series) -> pd.Series:
    """The census year that a year's districts rest on."""
    return (year - 1) // 10 * 10


def opens_decade(year: pd.Series) -> pd.Series:
    """Whether new lines first apply: years ending in 2, or in 1 for odd-year elections."""
    return year - decade_of(year) <= 2


def _read_labels(table: Table, geography: Geography, state: str | None) -> pd.DataFrame:
    column = find_district_column(table, geography)
    table.leave_out_totals(["year", column, *(name for name in STATE_COLUMNS if name in table)])
    year = table.integers("year")
    table.refuse(
        ~year.between(FIRST_YEAR, LAST_YEAR),
        "year",
        f"is not a year from {FIRST_YEAR} to {LAST_YEAR}",
        "Write the year in four digits.",
    )
    district = read_districts(table, geography, state=state, statewide_ok=True, election=year)
    seats = pd.DataFrame({"year": year.loc[table.index], "district": district.astype(str)})
    if seats.empty or seats["district"].nunique() > MAX_SEATS:
        raise InputError(
            f"{table.name} has {seats['district'].nunique():,} districts.",
            f"Give one chamber, of 1 to {MAX_SEATS:,} seats.",
        )
    repeated = seats.duplicated()
    if repeated.any():
        row = repeated.idxmax()
        first = (seats == seats.loc[row]).all(axis=1).idxmax()
        table.fail(
            row,
            column,
            f"is {seats['district'][row]} in {seats['year'][row]} again, as in row {first}",
            "Keep one row for each seat and year: the round that decided it.",
        )
    states = seats["district"].str[:2]
    if geography == "custom":
        given = table.find(*STATE_COLUMNS)
        states = table.parse(given, parse_state) if given else pd.Series("", table.index)
    seats["state"] = states.astype(str)
    seats["south"] = states.isin(SOUTH)
    return seats


def _read_party(table: Table, column: str) -> pd.Series:
    if column not in table:
        return pd.Series(np.nan, table.index)
    remedy = "Write 1 or D for Democratic, -1 or R for Republican, and 0 for neither."
    return table.labels(column, PARTIES, blank_ok=True, remedy=remedy).astype(float)


def _read_presidential(table: Table, column: str) -> pd.Series:
    if column not in table:
        return pd.Series(np.nan, table.index)
    share = table.shares(column, blank_ok=True, bare_percentages=True)
    table.refuse(
        share.isin([0, 1]),
        column,
        "is not a district's presidential vote",
        "Leave it blank if it is not known.",
    )
    return share


def _read_votes(table: Table, seats: pd.DataFrame) -> None:
    """Set `dem_share` where both parties stood, `uncontested` where one did, and `winner`."""
    share = pd.Series(np.nan, table.index)
    if "dem_share" not in table:
        for column in ("dem_votes", "rep_votes"):
            table.require(column, remedy="Give dem_share, or both dem_votes and rep_votes.")
    else:
        share = table.shares("dem_share", blank_ok=True, bare_percentages=True)
    if "dem_votes" in table and "rep_votes" in table:
        dem, rep = (table.counts(column, blank_ok=True) for column in ("dem_votes", "rep_votes"))
        # A blank beside the other party's votes is a party that did not stand, unless the
        # table says that the seat was contested.
        lone = seats["uncontested"].isna()
        dem, rep = dem.mask(lone & dem.isna(), 0), rep.mask(lone & rep.isna(), 0)
        counted = dem / (dem + rep)
        _check_sides(table, share, counted - 0.5, "dem_votes and rep_votes")
        if share.notna().any():
            # A blank among shares is no plain contest, as when an independent won. Its votes
            # can still show that only one party stood, unless the table says otherwise.
            unopposed = counted.where(lone & counted.isin([0, 1]))
            unused = share.isna() & counted.between(0, 1, "neither")
            table.count_adjusted(unused, "votes beside a blank share unused")
            counted = unopposed
        share = share.fillna(counted)

    _check_sides(table, share, seats["winner"], "winner")
    shown = share.map({0.0: -1.0, 1.0: 1.0})
    declared = seats["uncontested"].replace(0.0, np.nan)
    if "uncontested" in table:
        table.refuse(
            declared * (share - 0.5) < 0,
            "uncontested",
            "names the party that lost",
            "Write 1 if only a Democrat ran, -1 if only a Republican did, and otherwise 0.",
        )
    table.count_adjusted(shown.notna() & declared.isna(), "share of 0 or 1 read as uncontested")
    seats["uncontested"] = declared.fillna(shown).fillna(0.0)
    plain = (seats["uncontested"] == 0) & (seats["same_party"] != 1)
    table.count_adjusted(
        ~plain & share.notna() & shown.isna(), "share of an unopposed party unused"
    )
    seats["dem_share"] = share.where(plain)
    by_votes = np.sign(seats["dem_share"] - 0.5).fillna(seats["uncontested"].replace(0.0, np.nan))
    seats["winner"] = seats["winner"].fillna(by_votes)


def _check_sides(table: Table, share: pd.Series, lead: pd.Series, source: str) -> None:
    """Refuse Democratic shares if another source mostly has the other party ahead."""
    agreement = np.sign((share - 0.5) * lead)
    if agreement.sum() < 0:
        table.refuse(
            agreement < 0,
            "dem_share" if "dem_share" in table else "dem_votes",
            f"has one party ahead, and {source} the other",
            "Give the Democratic share and votes, and write 1 or D for a Democratic winner.",
        )


def _check_incumbents(table: Table, seats: pd.DataFrame) -> None:
    """Refuse a column that says only whether an incumbent runs, or has the parties reversed."""
    races = seats[(seats["incumbent"] * seats["winner"]).abs() == 1]
    lost = int((races["incumbent"] != races["winner"]).sum())
    # Where only one party has incumbents, it cannot be losing them often.
    plausible = len(races) / (2 if races["incumbent"].nunique() > 1 else 5)
    if lost > max(plausible, _ENOUGH_RACES):
        raise InputError(
            f"{table.name}, column 'incumbent': incumbents lose {lost:,} of {len(races):,} races"
            f"{', and are all of one party' * (races['incumbent'].nunique() == 1)}.",
            "Write the incumbent's party: 1 or D, -1 or R, and 0 for an open seat. "
            "Check too that the shares are Democratic.",
        )
