"""The figures of a LogisTiCC job. Each is of the job's first variant unless it is given one."""

from typing import Any

import pandas as pd
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from distvote.figures.chart import BLUE, GREY, INK, VERMILION, Chart, styled
from distvote.figures.maps import GeoJson, map_of, share_scale
from distvote.figures.marks import as_percent, band, label_years, points, ranges, series
from distvote.figures.summaries import Results, Summaries, pick, summaries_of

_KIND = "logisticc"
_COVERED = {
    "district_coverage_95": "Contested seats",
    "median_seat_covered_95": "Median seat",
    "dem_seats_covered_95": "Seat total",
}
# Each quantity's title, the label of its axis, and the sign after its percentages.
_QUANTITIES = {
    "partisan_bias": ("Partisan bias", "Points, toward Democrats", ""),
    "concentration": ("Concentration of the vote", "Chance of 45% to 55%", "%"),
    "incumbency_advantage_democratic": ("Democratic incumbents' advantage", "Points", ""),
    "incumbency_advantage_republican": ("Republican incumbents' advantage", "Points", ""),
    "efficiency_gap": ("Efficiency gap", "Points, toward Democrats", ""),
    "mean_median": ("Median less mean vote", "Points, toward Democrats", ""),
    "uncontested_rate": ("Uncontested seats", "Share of the seats up", "%"),
}


def _rows(
    results: Results, table: str, variant: str | None, **options: Any
) -> tuple[Summaries, Any]:
    found = summaries_of(results, _KIND)
    return found, pick(found.table(table, **options), "variant", variant)[1]


def _of(title: str, found: Summaries, rows: pd.DataFrame) -> str:
    """A title that names the variant, where there are several."""
    several = found.results["forecast"].sizes["variant"] > 1
    return f"{title} ({rows['variant'].iloc[0]})" if several else title


def seat_forecasts(found: Summaries, year: int | None, variant: str | None) -> pd.DataFrame:
    """One year's seats, by default the last year's. The other years' draws are not read."""
    year, chamber = pick(_rows(found, "chamber", variant)[1], "year", year, -1)
    return found.table("forecast", year=year, variant=chamber["variant"].iloc[0])


@styled
def median_seat(results: Results, variant: str | None = None) -> Chart:
    """The forecast of the median seat in each year, with its intervals and the result.

    >>> median_seat("storage/v1/logisticc.zarr")
    <Chart: The median seat>
    """
    found, rows = _rows(results, "chamber", variant)
    chart = Chart(_of("The median seat", found, rows))
    key: dict[str, Any] = {}
    for depth, interval in enumerate(sorted({found.interval, 0.95}, reverse=True)):
        rows = _rows(found, "chamber", variant, interval=interval)[1]
        rows = rows[rows["quantity"] == "median_seat"]
        key["Forecast"] = band(chart, rows, "year", BLUE)
        key[f"{100 * interval:g}%"] = Patch(color=BLUE, alpha=0.22 + 0.17 * depth, lw=0)
    [key["Result"]] = chart.axes.plot(rows["year"], rows["observed"], "o", color=INK, ms=4)
    chart.axes.axhline(0.5, color=GREY, lw=0.8)
    # Every variant gets the same axis, so that their widths compare.
    everyone = found.table("chamber", interval=max(found.interval, 0.95))
    ends = everyone.query("quantity == 'median_seat'")[["lower", "upper", "observed"]]
    low, high = min(ends.min().min(), 0.5), max(ends.max().max(), 0.5)
    chart.axes.set(ylim=(low - 0.01, high + 0.01), ylabel="Democratic share")
    chart.legend(list(key.values()), list(key))
    as_percent(chart.axes.yaxis)
    label_years(chart, rows["year"])
    return chart


@styled
def seat_distribution(
    results: Results, year: int | None = None, variant: str | None = None
) -> Chart:
    """The probability of each number of Democratic seats, by default in the last year.

    >>> seat_distribution("storage/v1/logisticc.zarr", 2020)
    <Chart: Democratic seats in 2020>
    """
    found, rows = _rows(results, "seats", variant)
    year, rows = pick(rows, "year", year, -1)
    observed = found.results["observed"].to_dataset()[["chamber_size", "dem_seats"]].sel(year=year)
    size, result = (float(total) for total in observed.compute().values())
    # Bars of several seats each, with an edge at the majority.
    step, majority = 1 + int(rows["dem_seats"].max() - rows["dem_seats"].min()) // 40, size // 2 + 1
    bars = rows.groupby((rows["dem_seats"] - majority) // step)["probability"].sum()
    chart = Chart(_of(f"Democratic seats in {year}", found, rows))
    colours = [BLUE if bar >= 0 else VERMILION for bar in bars.index]
    left = majority - 0.5 + step * bars.index
    chart.axes.bar(left, bars, step, align="edge", color=colours, edgecolor="white", lw=0.4)
    key: dict[str, Any] = {"No majority": Patch(color=VERMILION), "Majority": Patch(color=BLUE)}
    if pd.notna(result):
        key["Result"] = chart.axes.axvline(result, color=INK, ls="--")
    chart.legend(list(key.values()), list(key))
    chart.axes.set(xlabel=f"Seats, of {size:.0f}", ylabel="Probability")
    chart.axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
    as_percent(chart.axes.yaxis)
    return chart


def forecast_map(
    results: Results,
    year: int | None = None,
    variant: str | None = None,
    *,
    geojson: GeoJson = None,
) -> Chart:
    """A map of each seat's probability of a Democratic win, by default in the last year.

    >>> forecast_map("storage/v1/logisticc.zarr")
    <Chart: Chance of a Democratic win in 2022>
    """
    found = summaries_of(results, _KIND)
    rows = seat_forecasts(found, year, variant)
    title = _of(f"Chance of a Democratic win in {rows['year'].iloc[0]}", found, rows)
    chances = rows[["district"]].assign(mean=rows["dem_win_probability"])
    return map_of(found, chances, title, share_scale("Democratic"), geojson)


@styled
def coverage(results: Results, forecast_type: str | None = None) -> Chart:
    """How often each variant's 95% intervals held the result, in `held-out` or `ahead` forecasts.

    >>> coverage("storage/v1/logisticc.zarr")
    <Chart: Coverage of 95% intervals, held-out>
    """
    name, rows = pick(summaries_of(results, _KIND).table("scores"), "forecast_type", forecast_type)
    shares = rows.rename(columns=_COVERED).melt("variant", list(_COVERED.values()), "of", "mean")
    chart = ranges(f"Coverage of 95% intervals, {name}", shares, "variant", "of")
    chart.axes.axvline(0.95, color=INK, lw=0.8, ls="--")
    chart.axes.set(xlim=(0, 1), xlabel="Results inside the interval")
    return chart


@styled
def pit_histogram(
    results: Results, variant: str | None = None, forecast_type: str | None = None
) -> Chart:
    """Where results fell within their forecasts. A calibrated variant's bars are level.

    >>> pit_histogram("storage/v1/logisticc.zarr")
    <Chart: Where results fell in their forecasts>
    """
    found, rows = _rows(results, "pit", variant)
    tallest = found.table("pit")["share"].max()
    rows = pick(rows, "forecast_type", forecast_type)[1]
    chart = Chart(_of("Where results fell in their forecasts", found, rows), 2.4)
    chart.axes.bar(rows["lower"], rows["share"], 0.1, align="edge", color=BLUE, edgecolor="white")
    chart.axes.axhline(0.1, color=INK, lw=0.8, ls="--")
    chart.axes.set(xlim=(0, 1), ylim=(0, 1.05 * tallest), ylabel="Contested seats")
    chart.axes.set_xlabel("Percentile of the forecast (PIT)")
    as_percent(chart.axes.xaxis, "")
    as_percent(chart.axes.yaxis)
    return chart


@styled
def defeat(results: Results, variant: str | None = None) -> Chart:
    """Incumbents' mean probability of defeat by year, in the president's party and out of it.

    >>> defeat("storage/v1/logisticc.zarr")
    <Chart: Incumbents' probability of defeat>
    """
    found, rows = _rows(results, "defeat", variant, by=["year", "party"])
    chart = Chart(_of("Incumbents' probability of defeat", found, rows))
    key = {}
    for party, own, look in series(rows, "party"):
        name = "President's party" if party == "in" else "Other party"
        [key[name]] = chart.axes.plot(own["year"], own["probability"], lw=1.2, ms=4, **look)
    chart.legend(list(key.values()), list(key))
    chart.axes.set(ylim=(0, None), ylabel="Mean over seats")
    as_percent(chart.axes.yaxis)
    label_years(chart, rows["year"])
    return chart


def _over_time(title: str, found: Summaries, rows: pd.DataFrame) -> Chart:
    chart = Chart(_of(title, found, rows), 2.5)
    band(chart, rows, "year", BLUE, "o")
    chart.axes.axhline(0, color=GREY, lw=0.8)
    label_years(chart, rows["year"])
    return chart


@styled
def coefficient(results: Results, covariate: str = "lag", variant: str | None = None) -> Chart:
    """One coefficient by year, on the variant's scale.

    >>> coefficient("storage/v1/logisticc.zarr", "incumbent")
    <Chart: Coefficient of incumbent>
    """
    found, rows = _rows(results, "coefficients", variant)
    return _over_time(f"Coefficient of {covariate}", found, pick(rows, "covariate", covariate)[1])


@styled
def quantity(results: Results, name: str = "partisan_bias", variant: str | None = None) -> Chart:
    """One of the `quantities` table's measures by year, such as `concentration`.

    >>> quantity("storage/v1/logisticc.zarr", "partisan_bias")
    <Chart: Partisan bias>
    """
    found, rows = _rows(results, "quantities", variant)
    title, axis, sign = _QUANTITIES.get(name, (name.capitalize(), "", None))
    chart = _over_time(title, found, pick(rows, "quantity", name)[1])
    chart.axes.set_ylabel(axis)
    if sign is not None:
        as_percent(chart.axes.yaxis, sign)
    return chart


@styled
def imputed_shares(results: Results, variant: str | None = None) -> Chart:
    """The share that each uncontested seat would have given, by the election that followed.

    >>> imputed_shares("storage/v1/logisticc.zarr")
    <Chart: Shares imputed to uncontested seats>
    """
    found, rows = _rows(results, "imputed", variant)
    chart = Chart(_of("Shares imputed to uncontested seats", found, rows))
    points(chart, rows, "year", "imputed_lag")
    chart.axes.axhline(0.5, color=GREY, lw=0.8)
    chart.axes.set(ylim=(0, 1), xlabel="The next election", ylabel="Democratic share")
    label_years(chart, rows["year"])
    return chart


@styled
def seats_votes(results: Results, year: int | None = None, variant: str | None = None) -> Chart:
    """The seats that Democrats would win at each mean vote, by default in the last fitted year.

    >>> seats_votes("storage/v1/logisticc.zarr", 2020)
    <Chart: Seats and votes in 2020>
    """
    found, rows = _rows(results, "seats-votes", variant)
    year, rows = pick(rows, "year", year, -1)
    chart = Chart(_of(f"Seats and votes in {year}", found, rows))
    band(chart, rows, "vote", BLUE)
    chart.axes.axhline(0.5, color=GREY, lw=0.8)
    chart.axes.axvline(0.5, color=GREY, lw=0.8)
    chart.axes.set(xlabel="Mean Democratic vote", ylabel="Democratic seats")
    as_percent(chart.axes.xaxis)
    as_percent(chart.axes.yaxis)
    return chart
