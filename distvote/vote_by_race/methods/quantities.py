"""Shares and gaps for any grouping of cells and districts. Each is lazy, and by draw."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import as_labels, select
from distvote.vote_by_race.methods.constraints import (
    area_levels,
    cell_variables,
    constant_data,
    group_variable,
)

By = str | Sequence[str]
Where = Mapping[str, str | Sequence[str]]
TINY = 0.02
"""A group below this share of its electorate is marked as tiny."""


def share(
    results: xr.DataTree, by: By = ("district", "race"), where: Where | None = None
) -> xr.DataArray:
    """The voter-weighted share, by any cell variables and one level of geography.

    `where` keeps only some labels first. The result is of the fullest calibration, unless `by` or
    `where` names `calibration`.

    >>> from distvote.vote_by_race import example_results
    >>> results = example_results()
    >>> share(results, "state", {"race": ["Black", "Hispanic", "Other"]}).dims
    ('chain', 'draw', 'state')
    """
    by, where = as_labels(by), labels_of(where)
    weight = constant_data(results)["weight"]
    finer = (set(by) | set(where)) & set(cell_variables(weight)) - {group_variable(weight)}
    source = results["cells" if finer else "estimates"].to_dataset()[["share", "voters"]]
    if "calibration" not in (*by, *where):
        source = source.isel(calibration=-1)
    _check_names(by, weight, also=["calibration"])
    source = select(source, where)
    return weighted_mean(source["share"], source["voters"], by)


def weighted_mean(values: xr.DataArray, weights: xr.DataArray, by: Sequence[str]) -> xr.DataArray:
    """The mean over each dimension of `weights` that is not in `by`. NaN where there is nobody."""
    if set(weights.dims) <= set(by):
        pooled = values
    else:
        size = total(weights, by)
        pooled = total(values.where(weights > 0, 0) * weights, by) / size.where(size > 0)
    return pooled.transpose(
        ..., *(name for name in by if name in pooled.dims and name != "calibration")
    ).rename(values.name)


def total[Labelled: (xr.DataArray, xr.Dataset)](values: Labelled, by: Sequence[str]) -> Labelled:
    """The sum over cell variables and districts, but for those in `by`. Draws are kept."""
    levels = area_levels(values)
    named = [name for name in levels if name in by]
    level: str = named[-1] if named else ""
    kept = {"calibration", "chain", "draw", *by, *(["district"] if level else [])}
    values = values.sum([dim for dim in values.dims if dim not in kept], skipna=False)
    if level in ("", "district"):
        return values
    names, first, area = np.unique(values[level], return_index=True, return_inverse=True)
    wider = {
        name: (level, values[name].to_numpy()[first]) for name in levels[: levels.index(level)]
    }
    members = xr.DataArray(np.eye(len(names))[area], {level: names}, ("district", level))
    values = values.drop_vars(levels)

    def add_up(array: xr.DataArray) -> xr.DataArray:
        return xr.dot(array, members, dim="district", optimize=True)

    summed = values.map(add_up) if isinstance(values, xr.Dataset) else add_up(values)
    return summed.assign_coords(wider)


def racial_gap(
    results: xr.DataTree, by: By = "district", where: Where | None = None
) -> xr.DataArray:
    """The White share less that of each group along `versus`: all others together, then each.

    Where the groups have other names, the first stands for White.

    >>> from distvote.vote_by_race import example_results
    >>> racial_gap(example_results(), by=[])["versus"].values.tolist()
    ['non-White', 'Black', 'Hispanic', 'Other']
    """
    by, where = as_labels(by), labels_of(where)
    weight = constant_data(results)["weight"]
    group = group_variable(weight)
    if group in (*by, *where):
        raise InputError(
            f"A gap is between groups, so {group} can neither split nor filter it.", "Leave it out."
        )
    labels = list(weight.indexes[group])
    base = "White" if "White" in labels else labels[0]
    others = [label for label in labels if label != base]
    each = share(results, [*by, group], where)
    together = share(results, by, {**where, group: others}).expand_dims({group: [f"non-{base}"]})
    versus = xr.concat(
        [together, each.sel({group: others})], group, coords="minimal", compat="override"
    )
    gap = each.sel({group: base}, drop=True) - versus
    return gap.rename({group: "versus"}).rename("gap")


def electorate(
    results: xr.DataTree, by: By = ("district", "race"), where: Where | None = None
) -> xr.Dataset:
    """Each group's `adults`, `voters`, `turnout`, part of its area's electorate and respondents.

    These are point estimates. The electorate is those whose share is estimated.

    >>> from distvote.vote_by_race import example_results
    >>> parts = electorate(example_results(), "race")["electorate"]
    >>> round(float(parts.sum()), 6)
    1.0
    """
    by, where = as_labels(by), labels_of(where)
    known = constant_data(results)
    _check_names(by, known["weight"])
    counts = known[["weight", "respondents"]]
    if "population" in results.children:
        adults = results["population"].to_dataset()["adults"]
        counts["adults"] = adults.sum("turnout") if "turnout" in adults.dims else adults
        if "turnout" in adults.dims:
            counts["voters"] = adults.sel(turnout="voter", drop=True)
    levels = area_levels(counts)
    places = {name: labels for name, labels in where.items() if name in levels}
    everyone = total(select(counts["weight"], places), [name for name in by if name in levels])
    table = total(select(counts, where), by)
    if "voters" in table:
        table["turnout"] = table["voters"] / table["adults"].where(table["adults"] > 0)
    table["electorate"] = table["weight"] / everyone
    return table.drop_vars("weight").assign(tiny=table["electorate"] < TINY)


def labels_of(where: Where | None) -> dict[str, Sequence[str]]:
    """`where`, with a list for each name."""
    return {name: as_labels(labels) for name, labels in (where or {}).items()}


def _check_names(by: Sequence[str], weight: xr.DataArray, also: Sequence[str] = ()) -> None:
    valid = [*area_levels(weight), *map(str, cell_variables(weight)), *also]
    if unknown := [name for name in by if name not in valid]:
        raise InputError(f"Cannot group by {unknown[0]!r}.", f"Use any of {', '.join(valid)}.")
