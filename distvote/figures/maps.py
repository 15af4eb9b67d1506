"""A number for each district, on the tile cartogram or on a user's outlines."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.collections import PathCollection
from matplotlib.colors import Normalize
from matplotlib.path import Path

from distvote.figures.chart import GREY, INK, WIDTH, Chart, fitted, styled
from distvote.figures.geojson import Outlines, read_outlines, signed_area
from distvote.figures.marks import as_percent, party_of
from distvote.figures.summaries import Summaries
from distvote.figures.tiles import tile_layout
from distvote.vote_by_race.methods.constraints import area_levels

type GeoJson = Outlines | str | os.PathLike[str] | None
WIDE = 0.2
"""A map marks the districts whose intervals are wider than this."""
_SQUARE = np.array([[0, 0], [1, 0], [1, -1], [0, -1], [0, 0]])
_POINTS_PER_INCH = 72


@dataclass(frozen=True)
class Scale:
    """The colours of a map: one of ColorBrewer's diverging schemes that is colour-blind safe."""

    colours: str = "PRGn"
    low: float = 0.0
    high: float = 1.0
    unit: str = "%"


def share_scale(choice: str) -> Scale:
    """Red for Republicans and blue for Democrats, and neither for other choices."""
    return Scale({"Democratic": "RdBu", "Republican": "RdBu_r"}.get(party_of(choice) or "", "PRGn"))


def difference_scale(differences: pd.Series) -> Scale:
    reach = max(0.05, np.ceil(20 * np.nan_to_num(differences.abs().max())) / 20)
    return Scale("PuOr", -reach, reach, " points")


@styled
def district_map(
    estimates: pd.DataFrame,
    title: str,
    *,
    scale: Scale | None = None,
    areas: Mapping[str, str] | None = None,
    geojson: GeoJson = None,
) -> Chart:
    """Any table with a row for each `district`, coloured by its proportion `mean`.

    With `lower` and `upper`, a dot marks each interval wider than 20 points. `areas` groups the
    tiles of districts that lie in no state.

    >>> table = pd.DataFrame({"district": ["ME-01", "ME-02", "NH-01"], "mean": [0.6, 0.45, 0.5]})
    >>> district_map(table, "Support")
    <Chart: Support>
    """
    scale, rows = scale or Scale(), estimates.set_index("district")
    if geojson is None:
        tiles = tile_layout(list(rows.index), areas)
        rings = {d: [_SQUARE + np.array([x, -y])] for d, x, y in tiles[["x", "y"]].itertuples()}
    else:
        if not isinstance(geojson, Outlines):
            geojson = read_outlines(geojson, list(rows.index))
        rings = dict(geojson.rings)
    rows = rows.reindex(list(rings))
    corners = np.concatenate([ring for own in rings.values() for ring in own])
    low, high = corners.min(axis=0), corners.max(axis=0)
    if geojson is None and tiles["area"].nunique() > 1:
        high = high + np.array([0.6, 1.2])
    span = np.maximum(high - low, 1)
    inches = min((WIDTH - 0.1) / span[0], 3.8 / span[1], 0.7)
    chart = Chart(title, span[1] * inches + 0.85 + 0.2 * ("\n" in fitted(title, 50)))
    shapes = PathCollection(
        [Path.make_compound_path(*(Path(r, closed=True) for r in own)) for own in rings.values()],
        array=rows["mean"].to_numpy(float),
        cmap=colormaps[scale.colours].with_extremes(bad="#bbbbbb"),
        norm=Normalize(scale.low, scale.high),
        edgecolor=GREY,
        lw=0.25,
        gid="tips",
        clip_on=False,
        rasterized=geojson is not None and geojson.is_intricate,
    )
    axes = chart.axes
    axes.add_collection(shapes)
    axes.set(xlim=(low[0], low[0] + span[0]), ylim=(low[1], low[1] + span[1]), aspect=1)
    axes.set_axis_off()
    chart.tips = [_tip(row, scale.unit) for row in rows.reset_index().to_dict("records")]
    is_dark = ((rows["mean"] - scale.low) / (scale.high - scale.low) - 0.5).abs() > 0.33
    size = inches * _POINTS_PER_INCH
    numbered = geojson is None and _label_tiles(chart, tiles, is_dark, size)
    uncertain = rows[rows["upper"] - rows["lower"] > WIDE] if "lower" in rows else rows[:0]
    if len(uncertain):
        chart.figure.set_figheight(chart.figure.get_figheight() + 0.18)
        for dark, wide in uncertain.groupby(is_dark):
            middles = np.array([max(rings[d], key=signed_area)[:-1].mean(0) for d in wide.index])
            dot = min(3.5, size / 4) if geojson is None else 1.8
            axes.plot(*(middles - [0, 0.33 * numbered]).T, "o", ms=dot, mew=0, color=_ink(dark))
    bar = chart.figure.colorbar(shapes, location="bottom", shrink=0.6, aspect=30, pad=0.05)
    if len(uncertain):
        bar.set_label(f"• The interval is wider than {100 * WIDE:g} points", size=9)
    bar.outline.set_visible(False)
    as_percent(bar.ax.xaxis, "%" * (scale.unit == "%"))
    return chart


def map_of(
    found: Summaries, rows: pd.DataFrame, title: str, scale: Scale, geojson: GeoJson
) -> Chart:
    """A map of a store's districts, which knows their geography."""
    districts = store_districts(found)
    if geojson is not None and not isinstance(geojson, Outlines):
        geojson = outlines_of(found, geojson)
    areas = None
    if found.job.get("geography") == "custom":
        levels = [level for level in area_levels(districts) if level != "district"]
        areas = districts[levels[0]].to_series().to_dict() if levels else {}
    return district_map(rows, title, scale=scale, areas=areas, geojson=geojson)


def store_districts(found: Summaries) -> Any:
    group = "forecast" if "forecast" in found.results.children else "estimates"
    return found.results[group].to_dataset()["district"]


def outlines_of(found: Summaries, path: str | os.PathLike[str], key: str | None = None) -> Outlines:
    districts = store_districts(found).to_numpy().tolist()
    return read_outlines(path, districts, key, found.job.get("geography", "congress"))


def _label_tiles(chart: Chart, tiles: pd.DataFrame, is_dark: pd.Series, size: float) -> bool:
    """Name the blocks, and the squares too if they are large enough, which it returns."""
    if tiles["area"].nunique() > 1:
        font = min(10.0, 1.15 * size)
        for area, block in tiles.groupby("area"):
            letters = max(2, int(max(3, block["x"].nunique()) * size / (0.55 * font)))
            x, y = block["x"].min(), 0.2 - block["y"].min()
            chart.axes.text(x, y, fitted(area, letters, 1), size=font, in_layout=False)
    names = [d.removeprefix(f"{area}-").lstrip("0") or d for d, area in tiles["area"].items()]
    if len({name.partition(" ")[0] for name in names}) == 1:  # Such as "Ward".
        names = [name.partition(" ")[2] or name for name in names]
    longest = max(len(word) for name in names for word in [*name.split(), "00"])
    font = min(10.0, max(6.5, size / (0.62 * longest)))
    letters = int(size / (0.55 * font))
    if size < 16 or letters < min(longest, 5):
        return False
    for name, (district, x, y) in zip(names, tiles[["x", "y"]].itertuples(), strict=True):
        look: dict[str, Any] = {
            "size": font,
            "color": _ink(is_dark[district]),
            "ha": "center",
            "va": "center",
        }
        chart.axes.text(x + 0.5, -y - 0.48, fitted(name, letters), in_layout=False, **look)
    return True


def _ink(on_dark: object) -> str:
    return "white" if on_dark else INK


def _tip(row: Mapping[Any, Any], unit: str) -> str:
    if np.isnan(row["mean"]):
        return f"{row['district']}: no estimate"
    interval = f" ({100 * row['lower']:.0f} to {100 * row['upper']:.0f})" if "lower" in row else ""
    return f"{row['district']}: {100 * row['mean']:.0f}{unit}{interval}"
