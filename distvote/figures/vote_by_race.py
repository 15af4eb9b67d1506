"""The figures of a vote-by-race job."""

import numpy as np
import pandas as pd

from distvote.errors import InputError
from distvote.figures.chart import BLUE, PALE, Chart, styled
from distvote.figures.maps import GeoJson, difference_scale, map_of, share_scale
from distvote.figures.marks import as_percent, diagonal, points, ranges
from distvote.figures.summaries import Results, Summaries, pick, summaries_of
from distvote.vote_by_race.methods.constraints import group_variable

_KIND = "vote-by-race"
_CALIBRATIONS = {"none": "Survey alone", "one-way": "One-way", "two-way": "Two-way"}


def choice_of(found: Summaries) -> str:
    """The answers whose share is estimated."""
    return " or ".join(found.job["survey"]["outcome"]["yes"])


def people_of(found: Summaries, group: str) -> str:
    """A group in words, such as `Black voters`."""
    variable, universe = group_variable(found.results), found.job["universe"]
    return f"{group} {universe}" if variable == "race" else f"{universe} with {variable} “{group}”"


def shares_by(found: Summaries, *levels: str, every_calibration: bool = False) -> pd.DataFrame:
    """Each group's share at a level of geography, with the group in the column `group`."""
    variable = group_variable(found.results)
    # Larger areas are drawn only as calibrated in full, and are spared the other calibrations.
    by = ["calibration"] * (set(levels) <= {"district"}) + [*levels, variable]
    table = found.table("shares", by).rename(columns={variable: "group"})
    return table if every_calibration else pick(table, "calibration", None, -1)[1]


@styled
def group_shares(results: Results) -> Chart:
    """Each group's share over all districts, before and after each calibration.

    >>> group_shares("storage/v1/vote-by-race.zarr")
    <Chart: Share for Republican, over all districts>
    """
    found = summaries_of(results, _KIND)
    table = shares_by(found, every_calibration=True).replace({"calibration": _CALIBRATIONS})
    chart = ranges(
        f"Share for {choice_of(found)}, over all districts", table, "group", "calibration"
    )
    chart.axes.set(xlim=(0, 1), xlabel=f"Share, with {found.level} interval")
    return chart


def share_map(results: Results, group: str | None = None, *, geojson: GeoJson = None) -> Chart:
    """A map of one group's share in each district: by default the first group's, on tiles.

    >>> share_map("storage/v1/vote-by-race.zarr", "Black")
    <Chart: Black voters: share for Republican>
    """
    found = summaries_of(results, _KIND)
    label, rows = pick(shares_by(found, "district"), "group", group)
    people, choice = people_of(found, label), choice_of(found)
    title = f"{people[0].upper()}{people[1:]}: share for {choice}"
    # An answer may name only a candidate, where the results' column names the party.
    column = (found.job["results"] or {}).get("yes", "")
    return map_of(found, rows, title, share_scale(f"{choice} {column}"), geojson)


def gap_map(results: Results, versus: str | None = None, *, geojson: GeoJson = None) -> Chart:
    """A map of the White share less another group's: by default, less everyone else's.

    >>> gap_map("storage/v1/vote-by-race.zarr")
    <Chart: White minus non-White, in points>
    """
    found = summaries_of(results, _KIND)
    gaps = found.table("gaps")
    label, rows = pick(gaps, "versus", versus)
    title = f"{gaps['versus'].iloc[0].removeprefix('non-')} minus {label}, in points"
    return map_of(found, rows, title, difference_scale(gaps["mean"]), geojson)


@styled
def before_and_after(results: Results) -> Chart:
    """Each district and group's estimate from the survey alone, against the calibrated one.

    >>> before_and_after("storage/v1/vote-by-race.zarr")
    <Chart: Districts before and after calibration>
    """
    found = summaries_of(results, _KIND)
    table = shares_by(found, "district", every_calibration=True)
    (_, before), (name, after) = (pick(table, "calibration", None, end) for end in (0, -1))
    if name == "none":
        raise InputError("There is no calibration to compare.", "Give the job results or targets.")
    chart = Chart("Districts before and after calibration", 3.6)
    points(chart, after.assign(before=before["mean"].to_numpy()), "before", "mean", "group")
    diagonal(chart)
    chart.axes.set(xlabel="From the survey alone", ylabel=f"After {name} calibration")
    return chart


@styled
def standard_errors(results: Results) -> Chart:
    """The standard errors of districts' estimates, by group and calibration.

    >>> standard_errors("storage/v1/vote-by-race.zarr")
    <Chart: Standard errors of districts' estimates>
    """
    table = shares_by(summaries_of(results, _KIND), "district", every_calibration=True)
    errors = table.groupby(["calibration", "group"], sort=False)["sd"]
    spread = {"mean": errors.mean(), "lower": errors.quantile(0.1), "upper": errors.quantile(0.9)}
    rows = pd.DataFrame(spread).reset_index().replace({"calibration": _CALIBRATIONS})
    chart = ranges("Standard errors of districts' estimates", rows, "group", "calibration")
    chart.axes.set(xlim=(0, None), xlabel="Points: the mean, and the middle 80% of districts")
    as_percent(chart.axes.xaxis, "")
    return chart


@styled
def variance_shares(results: Results) -> Chart:
    """κ: how much of the variation in shares is due to group, and how much to place.

    >>> variance_shares("storage/v1/vote-by-race.zarr")
    <Chart: What explains the variation (κ)>
    """
    found = summaries_of(results, _KIND)
    chart = ranges("What explains the variation (κ)", found.table("kappa"), "source", "order")
    chart.axes.set(xlim=(0, 1), xlabel=f"Share of the variance, with {found.level} interval")
    return chart


@styled
def prior_check(results: Results, group: str | None = None) -> Chart:
    """The shares that the prior allows a group in a district, beside those estimated.

    >>> prior_check("storage/v1/vote-by-race.zarr", "White")
    <Chart: Prior and estimates: White voters>
    """
    found = summaries_of(results, _KIND)
    survey_alone = pick(shares_by(found, "district", every_calibration=True), "calibration", "none")
    label, rows = pick(survey_alone[1], "group", group)
    prior = found.results["prior_predictive"]["share"].sel({group_variable(found.results): label})
    edges = np.linspace(0, 1, 21)
    counts = [np.histogram(shares.to_numpy(), edges)[0] for shares in (prior, rows["mean"])]
    allowed, estimated = (count / max(1, int(count.sum())) for count in counts)
    chart = Chart(f"Prior and estimates: {people_of(found, label)}", 2.5)
    handles = [
        chart.axes.stairs(allowed, edges, fill=True, color=PALE),
        chart.axes.stairs(estimated, edges, color=BLUE, lw=1.8),
    ]
    chart.legend(handles, ["Drawn from the prior", "Estimated from the survey"])
    chart.axes.set(xlim=(0, 1), xlabel="The group's share in a district", ylabel="Districts")
    as_percent(chart.axes.xaxis)
    as_percent(chart.axes.yaxis)
    return chart
