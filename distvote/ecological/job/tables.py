"""The tables that `distvote export` prints for an `ecological` store."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd
import xarray as xr

from distvote.ecological.methods.polarization import polarization
from distvote.ecological.methods.precincts import among_voters
from distvote.ecological.methods.simple import with_voter_bounds
from distvote.errors import InputError
from distvote.inference.summary import select, summarize, tidy
from distvote.jobs.kind import TableOptions

_LEVELS = ("district", "state", "division", "region")
_ALWAYS = ("contest", "group", "choice")
_QUANTITIES = {"share_of_voters": "_of_voters", "share": ""}
"""Each quantity, and the suffix of its bounds."""
_BOUNDS = ["lower", "upper", "rivals_lower", "rivals_upper"]


def shares_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """The R × C estimates beside their bounds, among voters and among all people."""
    tables = []
    for contest, place, data in _contests(results, options):
        for quantity, suffix in _QUANTITIES.items():
            summary = summarize(data[quantity], options.interval).assign(
                bound_lower=data[f"lower{suffix}"],
                bound_upper=data[f"upper{suffix}"],
                people=data.people,
            )
            table = tidy(summary, [*place, "group", "choice"]).dropna(subset="mean")
            table.insert(len(place) + 2, "quantity", quantity)
            tables.append(_with_contest(table, contest))
    return _rows(tables, options)


def polarization_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Each group's preferred choice, and its gap to each other group, beside the bounds."""
    if "choice" in options.where:
        raise InputError("The polarization table weighs all choices.", "Do not select by choice.")
    select(results["estimates"].to_dataset(), options.where)  # refuses unknown labels
    # A gap needs the other groups too, so groups are picked from the finished table.
    everyone = replace(options, where={k: v for k, v in options.where.items() if k != "group"})
    tables = []
    for contest, place, data in _contests(results, everyone):
        data = data[["share_of_voters", "lower_of_voters", "upper_of_voters"]].compute()
        for label in data[place[0]].values if place else [None]:
            here = data.sel({place[0]: label}) if place else data
            table = polarization(here.share_of_voters, options.interval)
            preferred = {
                "group": xr.DataArray(table.group),
                "choice": xr.DataArray(table.preferred),
            }
            at = table.columns.get_loc("versus")
            table.insert(at, "bound_upper", here.upper_of_voters.sel(preferred).values)
            table.insert(at, "bound_lower", here.lower_of_voters.sel(preferred).values)
            if place:
                table.insert(0, place[0], label)
            tables.append(_with_contest(table, contest))
    return _rows(tables, options)


def estimators_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Every estimator side by side, for each district."""
    if _place(results, options) != ["district"]:
        raise InputError("The estimators table is by district.", "Leave out --by.")
    table = shares_table(results, replace(options, by=None)).rename(columns={"mean": "rxc"})
    keys = ["contest", "district", "group", "choice"]
    goodman, alike = results["goodman"].to_dataset(), results["homogeneous"].to_dataset()
    simple = xr.Dataset(
        {
            "goodman": goodman[list(_QUANTITIES)].to_dataarray("quantity"),
            "homogeneous": alike[list(_QUANTITIES)].to_dataarray("quantity"),
            "homogeneous_precincts": alike.precincts,
        }
    )
    table = table.merge(tidy(simple), on=[*keys, "quantity"], how="left")
    outside = (table.goodman < -1e-9) | (table.goodman > 1 + 1e-9)
    table.insert(table.columns.get_loc("goodman") + 1, "goodman_outside_0_1", outside)
    return table


def precincts_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    """Each precinct's posterior mean shares of all its people, by group."""
    if options.by is not None:
        raise InputError("The precincts table is by precinct.", "Leave out --by.")
    data = select(results["precincts"].to_dataset()[["share", "people"]], options.where)
    table = data.to_dataframe(["row", "group", "choice"]).dropna(subset="share").reset_index()
    return table[["contest", "district", "precinct", "group", "choice", "people", "share"]]


def _place(results: xr.DataTree, options: TableOptions) -> list[str]:
    """The finest geographic level asked for, or none where all districts are pooled."""
    if options.by is None:
        return ["district"]
    levels = [level for level in _LEVELS if level in results["estimates"].coords]
    for name in options.by:
        if name not in (*levels, *_ALWAYS):
            raise InputError(
                f"Cannot group by {name!r}.", f"Use any of {', '.join([*levels, *_ALWAYS])}."
            )
    return [level for level in levels if level in options.by][:1]


def _contests(
    results: xr.DataTree, options: TableOptions
) -> Iterator[tuple[str, list[str], xr.Dataset]]:
    """Each contest's draws and bounds, pooled to the level asked for, on its own choices."""
    place = _place(results, options)
    data = results["estimates"].to_dataset()[["share", "people"]]
    data = data.assign(results["bounds"].to_dataset()[_BOUNDS].compute())
    data["people"] = data.people.compute()
    select(data, options.where)  # refuses unknown labels
    # Shares of voters need every choice, so choices are picked from the finished table.
    data = select(data, {name: kept for name, kept in options.where.items() if name != "choice"})
    for contest in data.contest.values:
        part = data.sel(contest=contest, drop=True)
        known = part.upper.notnull()
        if not known.any():
            continue
        part = part.isel(
            choice=known.any(["district", "group"]).values,
            district=known.any(["group", "choice"]).values,
        )
        if place != ["district"]:
            part = _pooled(part, place)
        yield (
            contest,
            place,
            with_voter_bounds(part).assign(share_of_voters=among_voters(part.share)),
        )


def _pooled(data: xr.Dataset, place: list[str]) -> xr.Dataset:
    """Shares averaged over districts, by each group's people."""
    counts = (data.drop_vars("people") * data.people).assign(people=data.people)
    totals = (counts.groupby(place[0]) if place else counts).sum("district")
    shares = totals.drop_vars("people") / totals.people.where(totals.people > 0)
    return shares.assign(people=totals.people)


def _with_contest(table: pd.DataFrame, contest: str) -> pd.DataFrame:
    table.insert(0, "contest", contest)
    return table


def _rows(tables: list[pd.DataFrame], options: TableOptions) -> pd.DataFrame:
    if not tables:
        raise InputError("No estimate has all the selected labels.", "Select fewer.")
    table = pd.concat([table for table in tables if len(table)] or tables[:1])
    for name in {"group", "choice"} & set(options.where):
        table = table[table[name].isin(options.where[name])]
    return table.reset_index(drop=True)
