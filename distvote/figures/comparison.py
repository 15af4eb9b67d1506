"""The figures of what `distvote.compare` returns."""

from typing import Any

from distvote.figures.chart import GREY, Chart, styled
from distvote.figures.marks import as_percent, diagonal, points
from distvote.figures.summaries import pick
from distvote.inference.comparison import Comparison


@styled
def agreement(comparison: Comparison, group: str | None = None) -> Chart:
    """One group's share in each place under A, against that under B, with their intervals.

    >>> import distvote
    >>> store = "storage/v1/vote-by-race.zarr"
    >>> agreement(distvote.compare(store, store, calibration=("two-way", "none")), "White")
    <Chart: White: A against B>
    """
    label, rows = pick(comparison.matches, "group", group)
    chart = Chart(f"{label}: A against B")
    look: dict[str, Any] = {"color": GREY, "lw": 0.6, "alpha": 0.4, "rasterized": len(rows) > 300}
    chart.axes.vlines(rows["mean_b"], rows["lower_a"], rows["upper_a"], **look)
    if "lower_b" in rows:
        chart.axes.hlines(rows["mean_a"], rows["lower_b"], rows["upper_b"], **look)
    points(chart, rows, "mean_b", "mean_a")
    diagonal(chart)
    chart.axes.set(xlabel="B", ylabel="A")
    return chart


@styled
def difference_by_size(comparison: Comparison) -> Chart:
    """A minus B for each place and group, against the group's share of the voters there.

    >>> import distvote
    >>> store = "storage/v1/vote-by-race.zarr"
    >>> difference_by_size(distvote.compare(store, store, calibration=("two-way", "none")))
    <Chart: Differences by the group's size>
    """
    chart = Chart("Differences by the group's size")
    points(chart, comparison.matches.dropna(subset="size"), "size", "difference", "group")
    chart.axes.axhline(0, color=GREY, lw=0.8)
    chart.axes.set(xlim=(0, 1), xlabel="The group's share of voters", ylabel="A minus B, in points")
    as_percent(chart.axes.yaxis, "")
    return chart
