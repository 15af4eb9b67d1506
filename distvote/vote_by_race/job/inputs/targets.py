"""Tables of known shares, each by any cell variables and any level of geography."""

import pandas as pd

from distvote.errors import InputError
from distvote.readers.demographics import leave_out_cellless, read_cells, usual_columns
from distvote.readers.districts import STATE_COLUMNS, parse_state
from distvote.readers.spelling import fold, listing
from distvote.readers.states import STATES
from distvote.readers.table import Table
from distvote.vote_by_race.job.inputs.reading import Reading, keep_year
from distvote.vote_by_race.job.spec import TargetSection


def read_targets(
    reading: Reading, key: str, section: TargetSection, districts: pd.DataFrame
) -> pd.DataFrame:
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
    table.leave_out_totals(columns.values())

    keys = {}
    for name, column in columns.items():
        if name == "district":
            keys[name] = reading.districts(table, districts.index, column)
        elif name in districts:
            keys[name] = _read_areas(reading, table, column, districts[name])
        else:
            variable = reading.variables[name]
            table.leave_out(table.parse(column, variable.means_all), "total of other rows")
            keys[name] = read_cells(table, variable, column, whole=True)
            leave_out_cellless(table, {name: keys[name]})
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
    return targets.sort_values(
        list(columns),
        key=lambda labels: pd.Index(orders[labels.name]).get_indexer(labels),
        ignore_index=True,
    )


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
    columns = {name: column for name, column in columns.items() if name not in wider}
    reading.notes.append(f"The targets of {table.name} are by {' and '.join(columns)}.")
    return columns


def _read_areas(reading: Reading, table: Table, column: str, areas: pd.Series) -> pd.Series:
    """Each row's area. Those in which the job has no district are left out."""
    if reading.spec.geography == "custom":
        labels = table.labels(column, {area: area for area in areas})
    elif areas.name == "state":
        national = table.parse(column, fold).isin(["all", "us", "usa"])
        table.leave_out(national, "total of other rows")
        labels = table.parse(column, parse_state)
    else:
        every = [getattr(state, str(areas.name)) for state in STATES.values()]
        labels = table.labels(column, {area: area for area in every})
    table.leave_out(~labels.isin(set(areas)), f"{areas.name} not in the population table")
    return labels
