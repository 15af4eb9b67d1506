"""What the readers of one job's inputs share: its settings, and the account of what was read."""

from collections.abc import Iterable

import pandas as pd

from distvote.errors import InputError
from distvote.readers.counts import RowCounts
from distvote.readers.districts import (
    district_columns,
    keep_known_districts,
    parse_state,
    read_districts,
    usual_district_columns,
)
from distvote.readers.spelling import listing
from distvote.readers.table import Table, read_table
from distvote.vote_by_race.job.spec import VoteByRaceSpec


class Reading:
    def __init__(self, spec: VoteByRaceSpec) -> None:
        self.spec = spec
        self.variables = spec.cells.resolved()
        self.rows: dict[str, RowCounts] = {}
        self.notes: list[str] = []
        own = spec.population.columns.get("district")
        self.district_columns = (*([own] if own else []), *usual_district_columns(spec.geography))
        """Where districts are looked for, in a table for which the job names no column."""
        try:
            self.state = spec.districts.state and parse_state(spec.districts.state)
        except InputError as error:
            fault = f"`districts.state`: {spec.districts.state!r} {error.fault}."
            raise InputError(fault, error.remedy) from None

    def open(
        self,
        key: str,
        source: str | pd.DataFrame,
        columns: Iterable[str | None] = (),
        optional: Iterable[str] = (),
        every_column: bool = False,
    ) -> Table:
        """Read a table with its districts and years, and enter it in the account under `key`."""
        places = [*self.district_columns, *district_columns(self.spec.geography)]
        table = read_table(
            source,
            [column for column in columns if column is not None],
            [*optional, *places, "year"],
            every_column=every_column,
            key=key,
        )
        self.rows[key] = table.rows
        return table

    def districts(
        self,
        table: Table,
        known: pd.Index | None,
        column: str | None = None,
        blank_ok: bool = False,
    ) -> pd.Series:
        """Each row's district, after leaving out the rows of districts that are not `known`."""
        geography = self.spec.geography
        column = column or table.require(*self.district_columns)
        labels = read_districts(table, geography, column, state=self.state, blank_ok=blank_ok)
        table.leave_out(labels.isna(), "no district")
        labels = labels.dropna()
        found = labels.unique()
        if known is not None:
            labels = keep_known_districts(table, labels, known, geography, column)
        if labels.empty:
            seen = f" It has {listing(found, 3)}." if len(found) else ""
            raise InputError(
                f"{table.name} has no row for any district of the job.{seen}",
                "Use files for the same districts as `population.joint`.",
            )
        return labels

    def one_row_each(self, table: Table, known: pd.Index, column: str | None = None) -> pd.Index:
        """The row number of each known district, in a table that must have every one once."""
        column = column or table.require(*self.district_columns)
        labels = self.districts(table, known, column)
        table.refuse(
            labels.duplicated(),
            column,
            "is a district that an earlier row has too",
            "Give one row for each district.",
        )
        require_districts(table.name, labels, known)
        return pd.Index(pd.Series(labels.index, labels.to_numpy()).loc[known])


def require_districts(name: str, present: Iterable[str], known: pd.Index) -> None:
    missing = known[~known.isin(set(present))]
    if len(missing):
        raise InputError(
            f"{name} has no row for {listing(missing, 6)}.",
            "Add the missing districts, or remove them from all of the job's files.",
        )


def keep_year(table: Table, year: int | None, key: str = "year") -> None:
    """Of a table that has several years, keep one. A table of one year is used as it is."""
    if "year" not in table or table.text("year").nunique() < 2:
        return
    table.leave_out_totals(["year"])
    if table.text("year").nunique() < 2:
        return
    years = table.integers("year")
    if year not in set(years):
        raise InputError(
            f"{table.name} has the years {listing(sorted(set(years)), 20)}, and "
            + ("the job has no year." if year is None else f"the job's is {year}."),
            f"Set `{key}` to one of them, or keep one year in the file.",
        )
    table.leave_out(years != year, "another year")
