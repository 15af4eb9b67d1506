"""One population table, as an array of counts by district and cell variables."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.readers.categories import Variable, age_range, category
from distvote.readers.demographics import (
    apply_hispanic_origin,
    leave_out_cellless,
    read_cells,
    usual_columns,
)
from distvote.readers.districts import election_year
from distvote.readers.limits import MAX_POPULATION_CELLS
from distvote.readers.spelling import fold, listing, quote
from distvote.readers.table import Table
from distvote.vote_by_race.job.inputs.places import read_levels
from distvote.vote_by_race.job.inputs.reading import Reading, keep_year, require_districts

_COUNT_COLUMNS = ("count", "n", "adults", "population", "pop", "estimate", "citizens", "cvap")
_UNSPECIFIED_RACES = ("Other", "Some other race", "Mixed")


@dataclass(frozen=True)
class CensusTable:
    name: str
    districts: pd.DataFrame
    counts: xr.DataArray
    unspecified: xr.DataArray
    """The part of `counts` of "some other race" or several races, as most Hispanic adults are."""

    @property
    def variables(self) -> list[str]:
        return [str(name) for name in self.counts.dims[1:]]


def read_census_table(
    reading: Reading,
    key: str,
    sources: Sequence[str | pd.DataFrame],
    districts: pd.DataFrame | None = None,
) -> CensusTable:
    """The average of the files. Without `districts`, the first file defines them."""
    tables: list[CensusTable] = []
    for position, source in enumerate(sources):
        own_key = key if len(sources) == 1 else f"{key}[{position}]"
        tables.append(_read_file(reading, own_key, source, districts))
        first, last = tables[0], tables[-1]
        districts = first.districts
        if last.variables != first.variables:
            raise InputError(
                f"{first.name} is by {listing(first.variables)} and {last.name} by "
                f"{listing(last.variables)}, so they cannot be averaged.",
                f"Give files with the same variables in `{key}`.",
            )

    def mean(arrays: list[xr.DataArray]) -> xr.DataArray:
        # Sorted, so that the order of the files does not change the rounding.
        return arrays[0].copy(data=np.sort(arrays, axis=0).mean(axis=0))

    return CensusTable(
        " and ".join(table.name for table in tables),
        tables[0].districts,
        mean([table.counts for table in tables]),
        mean([table.unspecified for table in tables]),
    )


def _read_file(
    reading: Reading, key: str, source: str | pd.DataFrame, districts: pd.DataFrame | None
) -> CensusTable:
    spec = reading.spec
    candidates = {name: usual_columns(name) for name in [*reading.variables, "hispanic"]}
    candidates["count"] = _COUNT_COLUMNS
    for name, column in spec.population.columns.items():
        candidates[name] = (column, *candidates.get(name, ()))
    levels = spec.districts.levels if districts is None else ()
    usual = [column for names in candidates.values() for column in names]
    table = reading.open(key, source, levels, usual, every_column=True)
    count = table.require(
        *candidates["count"],
        remedy="Give one row per district and cell, and name the column of people in "
        "`population.columns.count`.",
    )
    found = {name: table.find(*candidates[name]) for name in reading.variables}
    columns = {name: column for name, column in found.items() if column}
    if not columns:
        raise InputError(
            f"{table.name} has none of the cell variables {listing(reading.variables)}. "
            f"Its columns are {listing(table.header, 20)}.",
            "Name its variables in `population.columns`, or add them under `cells.labels`.",
        )
    origin = None
    if "race" in columns and "hispanic" not in reading.variables:
        origin = table.find(*candidates["hispanic"])

    keep_year(table, spec.year)
    if "congress" in table and spec.year and spec.geography == "congress":
        _check_map(reading, table, spec.year)
    table.leave_out_totals([*columns.values(), *levels])
    _leave_out_subtotals(reading, table, count, columns)
    labels = reading.districts(table, None if districts is None else districts.index)
    if districts is None:
        districts = read_levels(spec, table, labels)
        _check_cell_count(reading, len(districts))
    require_districts(table.name, labels.unique(), districts.index)

    cells = {
        n: read_cells(table, reading.variables[n], c, year=spec.year) for n, c in columns.items()
    }
    if origin:
        cells["race"] = apply_hispanic_origin(
            table, reading.variables["race"], cells["race"], origin
        )
    leave_out_cellless(table, cells)
    if "age" in columns:
        _refuse_nested_ages(table, columns["age"])
    coords = {"district": list(districts.index)}
    for name in columns:
        coords[name] = list(reading.variables[name].labels)
        _require_labels(table, name, cells[name], coords[name])

    people = table.counts(count)
    keys = pd.DataFrame({"district": labels, **cells}).loc[table.index]
    unspecified = people * 0
    if "race" in columns:
        races = table.parse(columns["race"], lambda text: category("race", text))
        unspecified = people.where(races.isin(_UNSPECIFIED_RACES), 0)
    return CensusTable(
        table.name, districts, _tabulate(keys, people, coords), _tabulate(keys, unspecified, coords)
    )


def _check_map(reading: Reading, table: Table, year: int) -> None:
    """A state that keeps its number of seats shows no other sign of having a new map."""
    table.leave_out_totals(["congress"])
    elected = table.integers("congress").map(election_year)
    table.refuse(
        (elected - 2) // 10 != (year - 2) // 10,
        "congress",
        f"is a Congress whose districts rest on another census than those of {year}",
        f"Use tables drawn on the map of {year}, such as a later or earlier ACS.",
    )
    if (other := elected[elected != year - year % 2]).size:
        reading.notes.append(
            f"{table.name} has the districts of {other.iloc[0]}. Its counts are wrong for any "
            f"state whose lines were different in {year}."
        )


def _leave_out_subtotals(
    reading: Reading, table: Table, count: str, columns: dict[str, str]
) -> None:
    """Rows are summed over the columns that the job does not use, so look for totals there too."""
    variables = {fold(column): reading.variables[name] for name, column in columns.items()}
    for column in table.columns:
        if fold(column) != fold(count):
            variable = variables.get(fold(column), Variable(column, ()))
            everyone = table.parse(column, variable.means_all, blank_ok=True).eq(True)
            if not everyone.all():
                table.leave_out(everyone, "total of other rows")


def _tabulate(keys: pd.DataFrame, people: pd.Series, coords: dict[str, list[str]]) -> xr.DataArray:
    shape = [len(labels) for labels in coords.values()]
    codes = [pd.Index(labels).get_indexer(keys[name]) for name, labels in coords.items()]
    # Summed smallest first, so that the order of the rows does not change the rounding.
    order = np.argsort(people.to_numpy())
    cells = np.ravel_multi_index(codes, shape)[order]
    sums = np.bincount(cells, people.to_numpy()[order], math.prod(shape))
    return xr.DataArray(sums.reshape(shape), coords, list(coords), name="adults")


def _check_cell_count(reading: Reading, districts: int) -> None:
    cells = math.prod(len(variable.labels) for variable in reading.variables.values())
    if districts * cells > MAX_POPULATION_CELLS:
        raise InputError(
            f"{districts:,} districts by {cells:,} cells is past the limit of "
            f"{MAX_POPULATION_CELLS:,}.",
            "Use fewer cell variables, labels or districts.",
        )


def _require_labels(table: Table, name: str, cells: pd.Series, labels: list[str]) -> None:
    """A cell with no row is empty, but a label with no row anywhere is more likely an omission."""
    present = set(cells.loc[table.index].unique())
    if missing := [label for label in labels if label not in present]:
        raise InputError(
            f"{table.name} has no row with {name} {listing(missing)}.",
            f"Add those rows, with 0 if there is nobody, or change `cells.labels.{name}`.",
        )


def _refuse_nested_ages(table: Table, column: str) -> None:
    """Census tables list 65+ beside 65-74 and 75+, and summing those counts everyone twice."""
    texts = table.text(column)
    bands = {band: text for text in texts.unique() if (band := age_range(text))}
    for younger, older in pairwise(sorted(bands)):
        if younger[1] >= older[0]:
            table.refuse(
                texts == bands[older],
                column,
                f"overlaps {quote(bands[younger])}, so some people would be counted twice",
                "Keep bands of age that do not overlap.",
            )
