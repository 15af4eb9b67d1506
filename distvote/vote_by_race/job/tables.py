"""The tables that `distvote export` prints from a vote-by-race store."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import select, summarize, tidy
from distvote.jobs.kind import TableOptions
from distvote.vote_by_race.methods import quantities, variation
from distvote.vote_by_race.methods.constraints import group_variable


def shares_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    by = _by(options, "district", group_variable(results))
    summary = summarize(quantities.share(results, by, options.where), options.interval)
    where = {name: labels for name, labels in options.where.items() if name != "calibration"}
    sizes = quantities.electorate(results, [name for name in by if name != "calibration"], where)
    marks = sizes[["electorate", "respondents", "tiny"]].reset_coords(drop=True)
    return rows(summary.assign(marks.data_vars), by)


def gaps_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    by = _by(options, "district")
    gaps = quantities.racial_gap(results, by, options.where)
    return rows(summarize(gaps, options.interval), [*by, "versus"])


def gap_distribution_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    gaps = variation.gap_distribution(results, options.where)
    summary = summarize(gaps["by_draw"], options.interval).assign(of_means=gaps["of_means"])
    return rows(summary, ["versus", "quantile"])


def electorate_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    by = _by(options, "district", group_variable(results))
    return rows(quantities.electorate(results, by, options.where), by)


def kappa_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    kappa = variation.variance_explained(results, options.where)
    return rows(summarize(kappa, options.interval), ["order", "source"])


def calibration_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    return rows(
        variation.calibration_effects(results, options.where), ["step", group_variable(results)]
    )


def simple_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    simple = select(results["simple"].to_dataset(), options.where)
    return rows(simple, ["district", group_variable(results)])


def targets_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    shifts: xr.Dataset = results["shifts"].to_dataset()
    if "target" not in shifts.dims:
        raise InputError("This job has no targets.", "Add [[targets]] to it.")
    remainder = shifts["remainder"].compute().dropna("target_table").rename(target_table="target")
    names = [f"everyone else in table {number + 1}" for number in remainder["target"].values]
    implied = xr.Dataset({"target_used": remainder.assign_coords(target=np.array(names, object))})
    shifts = shifts[["target_given", "target_se", "target_used"]].compute()
    shifts = select(xr.concat([shifts, implied], "target", data_vars="all"), options.where)
    used = summarize(shifts["target_used"], options.interval)
    given = xr.Dataset({"given": shifts["target_given"], "se": shifts["target_se"]})
    return rows(given.assign({f"used_{name}": value for name, value in used.items()}), ["target"])


def parameters_table(results: xr.DataTree, options: TableOptions) -> pd.DataFrame:
    _refuse_grouping(options)
    posterior = select(results["posterior"].to_dataset()[["fixed", "scale"]], options.where)
    fixed = tidy(summarize(posterior["fixed"], options.interval)).rename(columns={"effect": "term"})
    scales = tidy(summarize(posterior["scale"], options.interval), ["level", "term"])
    scales["level"] = "scale by " + scales["level"]
    return pd.concat([scales, fixed.assign(level="fixed")], ignore_index=True).rename(
        columns={"level": "parameter"}
    )


def rows(table: xr.Dataset, by: Sequence[str]) -> pd.DataFrame:
    """A tidy table whose first columns are its calibration, if it has one, and then `by`."""
    keys = list(dict.fromkeys(["calibration", *by] if "calibration" in table.coords else by))
    labels = [name for name in keys if name not in table.dims]
    frame = tidy(table.reset_coords(labels), [name for name in keys if name in table.dims])
    frame = frame[[*keys, *table.data_vars]]
    return frame.astype({"respondents": int}) if "respondents" in frame else frame


def _by(options: TableOptions, *default: str) -> list[str]:
    return list(dict.fromkeys(default if options.by is None else options.by))


def _refuse_grouping(options: TableOptions) -> None:
    if options.by is not None:
        raise InputError("This table has its own rows.", "Leave out --by.")
