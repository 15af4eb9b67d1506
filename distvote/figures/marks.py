"""The ways in which figures draw a table of estimates and their intervals."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from distvote.figures.chart import COLOURS, GREY, MARKERS, PALE, Chart, fitted

_MOST_VECTOR_POINTS = 300


def as_percent(axis: Axis, sign: str = "%") -> None:
    """Label proportions as percentages or, with no `sign`, as points."""
    axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(
        FuncFormatter(lambda value, _: f"{round(100 * value, 6) + 0:g}{sign}".replace("-", "−"))
    )


def series(table: pd.DataFrame, hue: str | None) -> Iterator[tuple[Any, Any, dict[str, Any]]]:
    """Each label of `hue`, its rows, and its look. Shape repeats colour, for print in grey."""
    parts = table.groupby(hue, sort=False) if hue else [(None, table)]
    for index, (label, rows) in enumerate(parts):
        look = {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}
        yield label, rows, look


def ranges(
    title: str,
    table: pd.DataFrame,
    row: str,
    hue: str | None = None,
    colours: Mapping[str, str] | None = None,
) -> Chart:
    """A dot at `mean` and a line from `lower` to `upper`, over a bar for any bounds."""
    labels = pd.Index(table[row].unique())
    count = table[hue].nunique() if hue else 1
    chart = Chart(title, max(2.0, 1.1 + len(labels) * (0.14 + 0.11 * count)))
    axes, key = chart.axes, {}
    for index, (label, rows, look) in enumerate(series(table, hue)):
        look["color"] = (colours or {}).get(label, look["color"])
        y = labels.get_indexer(rows[row]) + (index - (count - 1) / 2) * 0.75 / count
        if "bound_lower" in rows:
            axes.hlines(y, rows["bound_lower"], rows["bound_upper"], color=PALE, lw=7)
        if "lower" in rows:
            axes.hlines(y, rows["lower"], rows["upper"], color=look["color"], lw=2)
        [key[label]] = axes.plot(rows["mean"], y, ls="", ms=5, clip_on=False, **look)
    axes.set_yticks(range(len(labels)), [fitted(label, 18) for label in labels])
    axes.set_ylim(len(labels) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
    if count > 1:
        axes.hlines(
            np.arange(1, len(labels)) - 0.5,
            0,
            1,
            "#eeeeee",
            lw=0.8,
            transform=axes.get_yaxis_transform(),
        )
    as_percent(axes.xaxis)
    shown: dict[Any, Any] = dict(key) if hue else {}
    if "bound_lower" in table:
        shown["Bounds"] = Patch(color=PALE)
    if shown:
        chart.legend(list(shown.values()), list(shown))
    return chart


def band(chart: Chart, rows: pd.DataFrame, x: str, color: str, marker: str = "") -> Any:
    """A line through `mean`, in a band from `lower` to `upper`. Returns the line."""
    axes = chart.axes
    if len(rows) == 1:
        axes.vlines(rows[x], rows["lower"], rows["upper"], color=color, alpha=0.25, lw=10)
    axes.fill_between(rows[x], rows["lower"], rows["upper"], color=color, alpha=0.22, lw=0)
    return axes.plot(rows[x], rows["mean"], color=color, lw=1.5, marker=marker, ms=3)[0]


def label_years(chart: Chart, years: pd.Series) -> None:
    if years.nunique() <= 8:
        chart.axes.set_xticks(years.unique())
    else:
        chart.axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 4, 10]))
    chart.axes.xaxis.set_major_formatter("{x:.0f}")
    chart.axes.set_xlim(years.min() - 1, years.max() + 1)


def points(chart: Chart, table: pd.DataFrame, x: str, y: str, hue: str | None = None) -> None:
    """A scatter. A crowded one is a picture within the SVG, which keeps the file small."""
    crowded = len(table) > _MOST_VECTOR_POINTS
    size: dict[str, Any] = {"ms": 2.5, "alpha": 0.45} if crowded else {"ms": 5, "alpha": 0.8}
    key = {}
    for label, rows, look in series(table, hue):
        chart.axes.plot(rows[x], rows[y], ls="", mew=0, rasterized=crowded, **size, **look)
        [key[label]] = chart.axes.plot([], [], ls="", ms=6, mew=0, **look)
    if hue:
        chart.legend(list(key.values()), list(key))
    as_percent(chart.axes.xaxis)
    as_percent(chart.axes.yaxis)


def diagonal(chart: Chart) -> None:
    """The line on which two shares are equal."""
    chart.axes.axline((0, 0), (1, 1), color=GREY, lw=0.8, zorder=1)
    chart.axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def party_of(label: str) -> str | None:
    """`Democratic` or `Republican`, if the label names exactly one of them."""
    words = set("".join(c if c.isalpha() else " " for c in label.lower()).split())
    named = [
        party
        for party, names in {
            "Democratic": {"dem", "democrat", "democrats", "democratic"},
            "Republican": {"rep", "republican", "republicans", "gop"},
        }.items()
        if words & names
    ]
    return named[0] if len(named) == 1 else None
