"""What calibration must reproduce: who votes, the districts' results and the groups' targets."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError

MAX_TARGETS = 2_000


def cell_variables(weights: xr.DataArray) -> list[Hashable]:
    return [dim for dim in weights.dims if dim != "district"]


def constant_data(results: xr.DataTree) -> xr.Dataset:
    """The cells' weights and design, from results of this kind of job alone."""
    known = results.children.get("constant_data") if isinstance(results, xr.DataTree) else None
    if known is None or "weight" not in known:
        raise InputError(
            "These are not the results of a vote-by-race job.",
            "Give what distvote.open returns for the store of one.",
        )
    return known.to_dataset()


def group_variable(weights: xr.DataArray | xr.DataTree) -> str:
    """The variable that estimates are stored by: race, or else the first. Takes results too."""
    if not isinstance(weights, xr.DataArray):
        weights = constant_data(weights)["weight"]
    return "race" if "race" in weights.dims else str(cell_variables(weights)[0])


def area_levels(data: xr.DataArray | xr.Dataset) -> list[str]:
    """The coordinates along `district`, largest areas first."""
    levels = [str(name) for name, labels in data.coords.items() if labels.dims == ("district",)]
    usual = {"region": 0, "division": 1, "state": 2, "district": 4}
    return sorted(levels, key=lambda name: (len(set(data[name].values)), usual.get(name, 3)))


def constraints(
    cell_design: xr.DataArray,
    voters: xr.DataArray,
    returns: xr.Dataset | None = None,
    targets: Sequence[pd.DataFrame] = (),
    sources: Sequence[str] = (),
) -> xr.Dataset:
    """Everything but the draws that calibration and pooling need.

    `voters` is by district and cell, and is scaled to the `yes` and `no` votes of `returns`. Each
    of `targets` has `share`, `se`, and columns of cell variables or of coordinates along
    `district`. `sources` name those tables in messages.
    """
    variables = [dim for dim in cell_design.dims if dim != "predictor"]
    weight = _aligned(voters, cell_design, "The voters").transpose("district", *variables)
    totals = weight.sum(variables, skipna=False)
    if not ((weight >= 0).all() and (totals > 0).all() and np.isfinite(totals).all()):
        raise InputError(
            "The voters have a blank or negative count, or a district with nobody in it.",
            "Give every district and cell a count of 0 or more.",
        )
    known = xr.Dataset({"cell_design": cell_design, "weight": weight})
    if returns is not None:
        yes, no = (_aligned(returns[side], weight, "The returns") for side in ("yes", "no"))
        if (closed := ~((yes > 0) & (no > 0))).any():
            district = closed.idxmax("district").item()
            raise InputError(
                f"{district} has no votes on one side, which no shift can reach.",
                "Use a contested race, or leave the district out.",
            )
        known["weight"], known["result"] = weight * ((yes + no) / totals), yes / (yes + no)
    if not targets:
        return known
    sources = sources or [f"targets[{position}]" for position in range(len(targets))]
    memberships = _memberships(known["weight"], targets, sources)
    return known.merge(memberships, compat="override").assign_attrs(target_sources=list(sources))


def _aligned(data: xr.DataArray, like: xr.DataArray, name: str) -> xr.DataArray:
    """`data` in the order of `like`, whose labels it must have, no more and no fewer."""
    shared = {dim: like.indexes[dim] for dim in like.dims if dim in data.dims}
    for dim, labels in shared.items():
        if len(odd := labels.symmetric_difference(data.indexes[dim])):
            raise InputError(f"{name} and the model differ on {dim} {odd[0]!r}.", "Match them.")
    return data.sel(shared)


def _memberships(
    weight: xr.DataArray, targets: Sequence[pd.DataFrame], sources: Sequence[str]
) -> xr.Dataset:
    """Each target's `target_given` and `target_se`, and `target_of` each cell (−1 for none)."""
    if (count := sum(map(len, targets))) > MAX_TARGETS:
        raise InputError(
            f"There are {count:,} targets; the limit is {MAX_TARGETS:,}.", "Use coarser groups."
        )
    labels: list[str] = []
    members = []
    for position, (table, source) in enumerate(zip(targets, sources, strict=True)):
        keys = _checked_keys(table, weight, source)
        own = [", ".join(row) for row in table[keys].astype(str).itertuples(index=False)]
        grids = xr.broadcast(*(weight[key].reset_coords(drop=True) for key in keys))
        rows = pd.MultiIndex.from_frame(table[keys]).get_indexer(
            pd.MultiIndex.from_arrays([grid.to_numpy().ravel() for grid in grids])
        )
        member = xr.Variable(grids[0].dims, rows.reshape(grids[0].shape)).set_dims(weight.sizes)
        rows = member.transpose(*weight.dims).to_numpy()
        sizes = np.bincount(rows.ravel() + 1, weight.to_numpy().ravel(), len(table) + 1)[1:]
        if (sizes == 0).any():
            raise InputError(
                f"{source} has a target for {own[sizes.argmin()]}, a group with no voters.",
                "Check its labels, or remove that row.",
            )
        members.append(np.where(rows < 0, -1, rows + len(labels)))
        taken = set(labels)
        labels += [f"{label} ({position + 1})" if label in taken else label for label in own]
    every = pd.concat(targets)
    return xr.Dataset(
        {
            "target_of": (("target_table", *weight.dims), np.array(members, np.int32)),
            "target_given": ("target", every["share"].to_numpy(float)),
            "target_se": ("target", every["se"].to_numpy(float)),
        },
        {"target": labels, "target_table": np.arange(len(targets))},
    )


def _checked_keys(table: pd.DataFrame, weight: xr.DataArray, source: str) -> list[str]:
    keys = [column for column in table if column in weight.coords]
    if not keys or not {"share", "se"} <= set(table) or table.duplicated(keys).any():
        raise InputError(
            f"{source} does not give one share for each group.",
            f"Give it `share`, `se` (0 if exact) and any of {', '.join(map(str, weight.coords))}.",
        )
    valid = table["share"].between(0, 1, "neither") & table["se"].between(0, 0.5, "left")
    if not valid.all():
        row = table[~valid].iloc[0]
        raise InputError(
            f"{source} gives {', '.join(map(str, row[keys]))} a share of {row['share']} and a "
            f"standard error of {row['se']}.",
            "Give proportions: a share strictly between 0 and 1, and a standard error below 0.5.",
        )
    return keys
