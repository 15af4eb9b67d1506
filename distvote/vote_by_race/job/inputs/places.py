"""The levels above the districts, and the state groups."""

import pandas as pd

from distvote.errors import InputError
from distvote.readers.districts import district_levels, one_spelling, sort_districts
from distvote.readers.spelling import fold, listing
from distvote.readers.states import SPELLINGS
from distvote.readers.table import Table
from distvote.vote_by_race.job.spec import VoteByRaceSpec


def model_levels(spec: VoteByRaceSpec) -> tuple[str, ...]:
    above = spec.districts.levels if spec.geography == "custom" else ("division", "state")
    return (*above, "district")


def read_levels(spec: VoteByRaceSpec, table: Table, districts: pd.Series) -> pd.DataFrame:
    """The areas that hold each district. A custom geography's are columns of the joint table."""
    if spec.geography != "custom":
        return district_levels(districts.unique())
    areas = {"district": districts}
    inner = "district"
    for level in reversed(spec.districts.levels):
        areas[level] = one_spelling(table.parse(level, str))
        table.refuse(
            areas[level] != areas[level].groupby(areas[inner]).transform("first"),
            level,
            f"is not the {level} that an earlier row gives for the same {inner}",
            f"Put each {inner} in one {level}, and list `districts.levels` largest first.",
        )
        inner = level
    frame = pd.DataFrame(areas).drop_duplicates("district").set_index("district")
    order = pd.Index(sort_districts(frame.index), name="district")
    return frame.loc[order, list(spec.districts.levels)].set_axis(order).astype(str)


def state_groups(spec: VoteByRaceSpec, districts: pd.DataFrame) -> pd.Series:
    """The name of each district's group."""
    groups = spec.districts.groups
    if groups is None and spec.geography == "custom":
        return pd.Series("all", districts.index, name="group")
    if not isinstance(groups, dict):
        level = groups or "division"
        if level not in districts:
            raise InputError(
                f"`districts.groups` is {level!r}, which is not a level of these districts.",
                f"Give one of [{listing(districts.columns)}], or a table of lists.",
            )
        return districts[level].rename("group")

    def key(member: str) -> str:
        is_state = spec.geography != "custom" and fold(member) in SPELLINGS
        return fold(SPELLINGS[fold(member)] if is_state else member)

    areas = districts.assign(district=districts.index).map(key)
    found = pd.Series(None, districts.index, dtype=object, name="group")
    for name, members in groups.items():
        inside = areas.isin([key(member) for member in members]).any(axis="columns")
        if (twice := inside & found.notna()).any():
            raise InputError(
                f"`districts.groups` puts {twice.idxmax()} in both {found[twice].iloc[0]!r} "
                f"and {name!r}.",
                "Put each state or area in one group.",
            )
        found[inside] = name
    if found.isna().any():
        raise InputError(
            f"`districts.groups` has no group for {listing(found.index[found.isna()], 6)}.",
            "List every state or area of the job in a group.",
        )
    return found.astype(str)
