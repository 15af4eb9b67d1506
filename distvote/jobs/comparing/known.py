"""A table of known values as the second side of a comparison."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import pandas as pd

from distvote.errors import InputError
from distvote.jobs.comparing.stored import WHOLE, Stored
from distvote.readers.districts import (
    STATE_COLUMNS,
    Geography,
    one_spelling,
    parse_state,
    read_districts,
    usual_district_columns,
)
from distvote.readers.spelling import fold, listing
from distvote.readers.table import Table, read_table

_GROUP_COLUMNS = ("group", "race", "race ethnicity", "race/ethnicity", "ethnicity")
_VALUE_COLUMNS = ("share of voters", "share", "truth", "true", "known", "value", "mean", "estimate")
_KEYS = ("contest", "choice", "calibration")


@dataclass(frozen=True)
class Known:
    name: str
    rows: pd.DataFrame
    """place, group, mean and sd, with whichever of contest, choice and calibration it has."""
    level: str
    """The level of geography that its places belong to."""
    outcome: Mapping[str, Sequence[str]]
    """The name of the column of values, if it may say whose share they are."""
    warnings: Sequence[str]

    def has(self, key: str) -> bool:
        return key in self.rows

    def labels(self, key: str, chosen: Mapping[str, str]) -> list[str]:
        return list(self.select(chosen)[key].unique()) if self.has(key) else []

    def select(self, chosen: Mapping[str, str]) -> pd.DataFrame:
        keys = [key for key in _KEYS if key in chosen]
        return self.rows[(self.rows[keys] == [chosen[key] for key in keys]).all(axis=1)]


def read_known(source: str | pd.DataFrame, column: str | None, beside: Stored) -> Known:
    """Read shares by group, and by any level of the geography of the store `beside` them."""
    table = read_table(source, every_column=True, key="the known values")
    column = table.require(column) if column else _value_column(table)
    group = table.require(
        *_GROUP_COLUMNS, remedy="Give a row for each place and group, with the group in a column."
    )
    if "quantity" in table:
        table.leave_out(table.text("quantity") == "share", "a share of all people")
    table.leave_out(table.numbers(column, blank_ok=True).isna(), "no value")
    level, places = _read_places(table, beside)
    if not len(table):
        raise InputError(f"{table.name} has no values in {column!r}.", "Name another column.")
    labels = {key: table.parse(key, str) for key in _KEYS if key in table}
    labels |= {"place": places, "group": table.parse(group, str)}
    rows = pd.DataFrame({name: one_spelling(texts) for name, texts in labels.items()})
    table.refuse(
        rows.duplicated(),
        group,
        f"repeats the {'' if level == WHOLE else f'{level} and '}group of an earlier row",
        f"Give each one row. Places go in a column called {listing(beside.levels.columns)}.",
    )
    if "choice" in rows:
        table.refuse(
            rows.choice.map(fold) == "none",
            "choice",
            f"has a value, so {column!r} holds shares of all people",
            "Give shares among those who chose.",
        )
    error = table.find("se", "sd", "standard error")
    rows["mean"] = table.shares(column, bare_percentages=True)
    rows["sd"] = table.shares(error, blank_ok=True).fillna(0) if error else 0.0
    if error and table.rows.adjusted:  # The shares were percentages, with no sign.
        signed = table.text(error).str.contains("%", na=True)
        table.refuse(~signed & (rows.sd > 0), error, "may be in points", "Add a % sign to each.")
    left_out = [f"{n:,} rows left out: {reason}" for reason, n in table.rows.left_out.items()]
    notes = [f"{table.name}: {note}." for note in (*left_out, *table.rows.adjusted)]
    outcome = {} if fold(column) in _VALUE_COLUMNS else {"yes": [column]}
    return Known(table.name, rows, level, outcome, notes)


def _value_column(table: Table) -> str:
    shares = [column for column in table.columns if "share" in fold(column).split()]
    remedy = "Name the column of known shares with --column."
    return table.require(*_VALUE_COLUMNS, *(shares if len(shares) == 1 else []), remedy=remedy)


def _read_places(table: Table, beside: Stored) -> tuple[str, pd.Series]:
    """The finest level that the table has a column for, and each row's label there."""
    geography, levels = cast(Geography, beside.geography), beside.levels
    if table.find(*usual_district_columns(geography)):
        states = levels.state.unique() if "state" in levels else []
        only_state = states[0] if len(states) == 1 else None
        return "district", read_districts(table, geography, state=only_state)
    for level in sorted(levels.columns[1:], key=lambda level: -levels[level].nunique()):
        is_state = level == "state" and geography != "custom"
        if column := table.find(*(STATE_COLUMNS if is_state else [level])):
            table.leave_out_totals([column])
            return level, table.parse(column, parse_state if is_state else str)
    if column := table.find(*usual_district_columns("congress"), *STATE_COLUMNS):
        raise InputError(
            f"{table.name} is by {column}, which {beside.name} does not have.",
            f"Give places in a column called {listing(levels.columns)}.",
        )
    return WHOLE, pd.Series(WHOLE, table.index)
