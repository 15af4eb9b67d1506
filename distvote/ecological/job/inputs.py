"""Reads the precinct files of an `ecological` job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr

from distvote.ecological.job.spec import ContestSection, EcologicalSpec
from distvote.ecological.methods.precincts import tabulate_precincts
from distvote.ecological.methods.rxc import check_sampling
from distvote.errors import InputError
from distvote.jobs.kind import Inputs
from distvote.readers.counts import RowCounts
from distvote.readers.districts import STATE_COLUMNS, read_districts, sort_districts
from distvote.readers.spelling import fold, listing
from distvote.readers.table import Table, read_table

# Where a subtotal's row would say what it is.
_LABEL_COLUMNS = (
    *("precinct", "precinct name", "precinct id", "name", "id", "geoid", "geoid10", "geoid20"),
    *("county", "county name", "ward", "vtd", "town", "municipality", "district", "cd"),
)
FEW_PRECINCTS = 10


@dataclass(frozen=True)
class PrecinctData:
    contests: Mapping[str, xr.Dataset]
    """As from `tabulate_precincts`, sorted by district and then by the counts, without labels."""
    labels: Mapping[str, np.ndarray] = field(compare=False)
    """The precincts' names or row numbers, which change no estimate."""


def read_inputs(spec: EcologicalSpec) -> Inputs[PrecinctData]:
    contests, labels, rows, notes = {}, {}, {}, []
    for number, contest in enumerate(spec.contests):
        precincts, rows[f"contests.{number}"] = _read_contest(spec, contest)
        check_sampling(
            spec.sampling.settings(), precincts.sizes["group"], precincts.sizes["choice"]
        )
        precincts = _sorted(precincts)
        labels[contest.name] = precincts.precinct.values
        contests[contest.name] = precincts.drop_vars("precinct").drop_attrs()
        notes += _describe(contest.name, precincts)
    return Inputs(PrecinctData(contests, labels), rows, notes)


def _read_contest(spec: EcologicalSpec, contest: ContestSection) -> tuple[xr.Dataset, RowCounts]:
    section = spec.precincts
    counts = [c for listed in (*section.groups.values(), *contest.choices.values()) for c in listed]
    counts += [section.total] if section.total else []
    names = [*(section.id or []), *([section.district] if section.district else [])]
    table = read_table(
        section.path if contest.path is None else contest.path,
        [*counts, *names],
        [*_LABEL_COLUMNS, *STATE_COLUMNS],
        key="precincts" if contest.path is None else contest.name,
    )
    table.leave_out_totals([c for c in (*names, *_LABEL_COLUMNS) if c in table], counts)
    district = None
    if section.district:
        district = read_districts(table, spec.geography, section.district, state=section.state)
    index = _precinct_names(table, section.id, district)

    def summed(columns: Sequence[str]) -> pd.Series:
        return pd.concat(map(table.counts, columns), axis=1).sum(axis=1).set_axis(index)

    groups = pd.DataFrame({name: summed(columns) for name, columns in section.groups.items()})
    choices = pd.DataFrame({name: summed(columns) for name, columns in contest.choices.items()})
    total = summed([section.total]) if section.total else None
    try:
        precincts = tabulate_precincts(
            groups, choices, total, None if district is None else district.set_axis(index)
        )
    except InputError as error:
        raise InputError(f"{table.name}: {error.fault}", error.remedy) from None
    table.rows.left_out |= precincts.attrs["left_out"]
    table.rows.adjusted |= precincts.attrs["adjusted"]
    return precincts, table.rows


def _precinct_names(
    table: Table, columns: Sequence[str] | None, district: pd.Series | None
) -> pd.Index:
    """The `id` columns joined; or the row number, with whatever name the file gives."""
    if not columns:
        rows = "row " + table.index.astype(str)
        if (named := table.find(*_LABEL_COLUMNS[:8])) is None:
            return rows
        return pd.Index((table.text(named).fillna("") + " (" + rows + ")").str.strip())
    parts = [table.parse(column, str) for column in columns]
    names = parts[0].str.cat(parts[1:], sep=" / ") if parts[1:] else parts[0]
    table.refuse(
        pd.DataFrame({"name": names.map(fold), "district": district}).duplicated(),
        columns[-1],
        "names a precinct for the second time",
        "Give each precinct one row, or add a column such as the county to precincts.id.",
    )
    return pd.Index(names)


def _sorted(precincts: xr.Dataset) -> xr.Dataset:
    """An order that does not depend on the file's, so that neither do the draws."""
    districts = precincts.district.values
    rank = pd.Index(sort_districts(districts)).get_indexer(districts)
    order = np.lexsort([*precincts.people.values.T, *precincts.votes.values.T, rank])
    return precincts.isel(precinct=order)


def _describe(name: str, precincts: xr.Dataset) -> list[str]:
    sizes = pd.Series(precincts.district.values).value_counts(sort=False)
    notes = [
        f"{name}: {sizes.sum():,} precincts in {len(sizes):,} district{'s' * (len(sizes) > 1)}; "
        f"groups {listing(precincts.group.values)}; choices {listing(precincts.choice.values)}."
    ]
    if (few := sizes.index[sizes < FEW_PRECINCTS]).size:
        notes.append(
            f"{name}: fewer than {FEW_PRECINCTS} precincts in {listing(few)}, "
            "so the prior weighs heavily there."
        )
    return notes
