"""Sets a store beside another store, or beside a table of known values."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.comparison import KEYS, Comparison, compare_matches
from distvote.jobs.comparing.known import Known, read_known
from distvote.jobs.comparing.matching import (
    Chosen,
    Pools,
    Side,
    pair_groups,
    pair_outcomes,
    pair_places,
)
from distvote.jobs.comparing.stored import WHOLE, Stored
from distvote.readers.formats import display_name
from distvote.store.folder import Folder
from distvote.store.root import open_tree

type Source = xr.DataTree | pd.DataFrame | str | os.PathLike[str]
_ESTIMATE = ("mean", "sd", "lower", "upper")
_CONTEXT = ("size", "homogeneous")
_OPPOSED = -0.5


def compare_sources(
    a: Source,
    b: Source,
    labels: Mapping[str, str | Sequence[str] | None],
    *,
    by: str | None,
    without: Sequence[str],
    column: str | None,
    interval: float,
) -> Comparison:
    """See `distvote.compare`."""
    asked = {key: _for_each_side(key, given) for key, given in labels.items()}
    first = _open(a, "the first store")
    if not isinstance(first, Stored):
        raise InputError("A is a table, not a store.", "Give the store first, then known values.")
    opened = _open(b, "the second store")
    second = opened if isinstance(opened, Stored) else read_known(opened, column, first)
    level = by or "district"
    if isinstance(second, Known):
        level = second.level
        if by not in (None, level):
            raise InputError(f"{second.name} cannot be pooled by {by}.", "Leave out --by.")
    elif column:
        raise InputError(f"{second.name} is a store, which has no columns.", "Leave out --column.")

    sides, notes = (first, second), [*first.warnings, *second.warnings]
    places = pair_places(first, second, level, without, notes)
    groups = pair_groups(first, second, notes)
    outcomes = list(pair_outcomes(sides, asked))
    parts = []
    for chosen in outcomes:
        here = places
        if isinstance(second, Stored):
            both = first.covers(chosen[0], here[0].index) & second.covers(chosen[1], here[1].index)
            if not both.any():
                continue
            here = here[0][both], here[1][both]
        ours, theirs = map(_rows, sides, chosen, here, groups, [interval] * 2, strict=True)
        part = _join(ours, theirs, known=isinstance(second, Known))
        for key in reversed(KEYS):
            if len({pair[0].get(key) for pair in outcomes}) > 1:
                part.insert(0, key, chosen[0][key])
        parts.append(part)
    place = "place" if level == WHOLE else level
    if all(part.empty for part in parts):
        raise InputError(
            f"{first.name} and {second.name} have no share for the same {place} and group.",
            "Check the contest and the groups.",
        )
    matches = pd.concat(parts, ignore_index=True).rename(columns={"place": place})
    if _run_against_each_other(matches):
        notes.append("A and B run against each other: check that they are shares of the same side.")
    titles = [
        f"{letter}: {_describe(side, chosen)}"
        for letter, side, chosen in zip("AB", sides, zip(*outcomes, strict=True), strict=True)
    ]
    found = compare_matches(matches, place, [*titles, *dict.fromkeys(notes)])
    sources = {side.name: side.results.attrs if isinstance(side, Stored) else {} for side in sides}
    return replace(found, interval=interval, sources=sources)


def _for_each_side(key: str, given: str | Sequence[str] | None) -> tuple[str | None, str | None]:
    labels = [given] if isinstance(given, str) else list(given or [])
    if len(labels) > 2:
        raise InputError(f"There are {len(labels)} labels for {key}.", "Give one, or A's and B's.")
    return (labels[0], labels[-1]) if labels else (None, None)


def _open(source: Source, unnamed: str) -> Stored | pd.DataFrame | str:
    """A store, or else what `read_table` takes."""
    if isinstance(source, xr.DataTree):
        return Stored(unnamed, source)
    if isinstance(source, pd.DataFrame):
        return source
    folder = Folder(source)
    if folder.is_file():
        return os.fspath(source)
    return Stored(display_name(os.fspath(source)), open_tree(folder))


def _rows(
    side: Side, chosen: Chosen, places: pd.Series, groups: Pools, interval: float
) -> pd.DataFrame:
    if isinstance(side, Stored):
        return side.summaries(chosen, places, groups, interval)
    rows = side.select(chosen)
    names = {members[0]: name for name, members in groups.items()}
    rows = rows.assign(place=rows.place.map(places), group=rows.group.map(names))
    return rows[["place", "group", "mean", "sd"]].dropna()


def _join(first: pd.DataFrame, second: pd.DataFrame, known: bool) -> pd.DataFrame:
    """Both sides' estimates by place and group, with the context of the first that has it."""
    second = second.drop(columns=[name for name in _CONTEXT if name in first], errors="ignore")
    matches = first.rename(columns={name: f"{name}_a" for name in _ESTIMATE}).merge(
        second.rename(columns={name: f"{name}_b" for name in _ESTIMATE}), on=["place", "group"]
    )
    if known:
        matches["covered"] = matches.mean_b.between(matches.lower_a, matches.upper_a)
    return matches[sorted(matches.columns, key=lambda name: name in _CONTEXT)]


def _run_against_each_other(matches: pd.DataFrame) -> bool:
    means = matches[["mean_a", "mean_b"]]
    return len(means) > 2 and bool(means.corr().iat[0, 1] < _OPPOSED)


def _describe(side: Side, outcomes: Sequence[Chosen]) -> str:
    answers = dict.fromkeys(chosen.get("answer", "yes") for chosen in outcomes)
    parts = [f"shares of {side.outcome[answer][0]}" for answer in answers if side.outcome]
    for key in ("calibration", "contest", "choice", "versus"):
        if labels := dict.fromkeys(chosen[key] for chosen in outcomes if key in chosen):
            parts.append(f"{key} {', '.join(labels)}")
    return f"{side.name} ({'; '.join(parts) or 'known values'})"
