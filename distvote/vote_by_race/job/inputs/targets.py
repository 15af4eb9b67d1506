"""Tables of known shares, each by any cell variables and any level of geography."""

import math

import pandas as pd

from distvote.errors import InputError
from distvote.readers.demographics import leave_out_cellless, read_cells, usual_columns
from distvote.readers.districts import STATE_COLUMNS, parse_state
from distvote.readers.spelling import fold, listing
from distvote.readers.states import STATES
from distvote.readers.table import Table
from distvote.vote_by_race.job.inputs.reading import Reading, keep_year
from distvote.vote_by_race.job.spec import TargetSection

_ALL = "(all)"


def read_targets(
    reading: Reading, key: str, section: TargetSection, districts: pd.DataFrame
) -> list[pd.DataFrame]:
    """One table for each set of keys. Rows such as `Black, All` have fewer than the others."""
    candidates: dict[str, tuple[str, ...]] = {level: (level,) for level in districts.columns}
    if reading.spec.geography != "custom":
        candidates["state"] = STATE_COLUMNS
    candidates["district"] = reading.district_columns
    candidates |= {name: usual_columns(name) for name in reading.variables}
    se_column = section.se if isinstance(section.se, str) else None
    table = reading.open(
        key,
        section.path,
        [section.share, se_column],
        [column for names in candidates.values() for column in names],
    )
    keep_year(table, reading.spec.year)
    columns = _key_columns(reading, table, key, section, candidates)
    is_placed = bool(set(columns) - set(reading.variables))
    reading.notes.append(
        f"The targets of {table.name} are by {' and '.join(columns)}"
        + f", over the job's {len(districts):,} districts and no others" * (not is_placed)
        + "."
    )
    table.leave_out_totals(c for name, c in columns.items() if name not in reading.variables)

    keys = {}
    for name, column in columns.items():
        if name == "district":
            keys[name] = reading.districts(table, districts.index, column)
        elif name in districts:
            keys[name] = _read_areas(reading, table, column, districts, name)
        else:
            keys[name] = read_cells(table, reading.variables[name], column, whole=True, all_as=_ALL)
            leave_out_cellless(table, {name: keys[name]})
    _leave_out_implied(reading, table, pd.DataFrame(keys).loc[table.index])
    if not len(table):
        raise InputError(
            f"{table.name} has no target for the job's districts and cells.", f"Remove `{key}`."
        )
    targets = pd.DataFrame(keys).loc[table.index].astype(str)
    table.refuse(
        targets.duplicated(),
        list(columns.values())[-1],
        f"repeats the {' and '.join(columns)} of an earlier row",
        "Give each group one target, and name all the columns that define a group in `by`.",
    )
    targets["share"] = table.shares(section.share)
    table.refuse(
        targets["share"].isin([0, 1]),
        section.share,
        "is a share of exactly 0 or 1, which no calibration can reach",
        "Give a share between them, or remove the row.",
    )
    targets["se"] = table.shares(se_column) if se_column else float(section.se)
    if se_column:
        remedy = "Write 2 points as 0.02 or as 2%."
        table.refuse(targets["se"] >= 0.5, se_column, "is too large a standard error", remedy)

    orders = {name: sorted(set(districts[name])) for name in districts}
    orders |= {"district": list(districts.index)}
    orders |= {name: list(variable.labels) for name, variable in reading.variables.items()}
    targets = targets.sort_values(
        list(columns), key=lambda labels: pd.Index(orders[labels.name]).get_indexer(labels)
    )
    parts = [rows for _, rows in targets.groupby([targets[name] == _ALL for name in columns])]
    return [rows.loc[:, (rows != _ALL).all()].reset_index(drop=True) for rows in parts]


def _leave_out_implied(reading: Reading, table: Table, keys: pd.DataFrame) -> None:
    """Leave out each row for `All` whose share the finer rows, or the results, already fix."""
    is_all = keys == _ALL
    finest, cells = keys[~is_all.any(axis=1)], [n for n in keys if n in reading.variables]
    implied = pd.Series(False, keys.index)
    for row in keys.index[is_all.any(axis=1)]:
        named, pooled = keys.columns[~is_all.loc[row]], keys.columns[is_all.loc[row]]
        parts = (finest[named] == keys.loc[row, named]).all(axis=1).sum()
        is_covered = parts == math.prod(len(reading.variables[name].labels) for name in pooled)
        is_everyone = len(pooled) == len(cells) and (reading.spec.results or named.empty)
        implied[row] = bool(is_covered or is_everyone)
    table.leave_out(implied, "total of other rows")


def _key_columns(
    reading: Reading,
    table: Table,
    key: str,
    section: TargetSection,
    candidates: dict[str, tuple[str, ...]],
) -> dict[str, str]:
    """The column of each variable that defines a group, with the smallest level alone."""
    if unknown := [name for name in section.by or () if name not in candidates]:
        raise InputError(
            f"`{key}.by` has {unknown[0]!r}, which is no cell variable or level of this job.",
            f"Use any of {listing(candidates)}.",
        )
    columns = {
        name: table.require(*names)
        for name, names in candidates.items()
        if (table.find(*names) if section.by is None else name in section.by)
    }
    if not columns:
        raise InputError(
            f"{table.name} has no column that says whose share a row gives. Its columns are "
            f"{listing(table.header, 20)}.",
            f"Give it any of the columns {listing(candidates)}.",
        )
    custom = reading.spec.geography == "custom"
    above = reversed(reading.spec.districts.levels) if custom else ("state", "division", "region")
    wider = [level for level in ("district", *above) if level in columns][1:]
    return {name: column for name, column in columns.items() if name not in wider}


def _read_areas(
    reading: Reading, table: Table, column: str, districts: pd.DataFrame, level: str
) -> pd.Series:
    """Each row's area. Those in which the job has no district are left out."""
    areas = districts[level]
    if reading.spec.geography == "custom":
        labels = table.labels(column, {area: area for area in areas})
    elif level == "state":
        national = table.parse(column, fold).isin(["all", "us", "usa"])
        table.leave_out(national, "total of other rows")
        labels = table.parse(column, parse_state)
    else:
        every = {code: getattr(state, level) for code, state in STATES.items()}
        labels = table.labels(column, {area: area for area in every.values()})
        partial = {every[code] for code in set(every) - {"DC", *districts["state"]}} & set(areas)
        table.refuse(
            labels.isin(partial),
            column,
            "has states that the job lacks, so its share is not that of the job's districts",
            "Give targets by state, or remove the row.",
        )
    table.leave_out(~labels.isin(set(areas)), f"{level} not in the population table")
    return labels
