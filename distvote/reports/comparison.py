"""The report of a comparison."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from distvote import figures
from distvote.inference.comparison import KEYS, SIGNIFICANCE, Comparison
from distvote.reports.closing import closing_sections, convergence_warnings, file_name
from distvote.reports.page import Page, Panel, Section, Table
from distvote.reports.wording import counted, estimates, heading, number, numbers, percent, percents

_MOST_PANELS = 8
_points = partial(numbers, digits=1, scale=100)
_plain = partial(numbers, digits=2)
_COLUMNS: dict[str, tuple[str, Callable[[pd.Series], list[str]]]] = {
    "n": ("Count", numbers),
    "mean_a": ("Mean of A", partial(percents, digits=1)),
    "mean_b": ("Mean of B", partial(percents, digits=1)),
    "mean_difference": ("Mean difference", _points),
    "rms_difference": ("Root mean square difference", _points),
    "bias": ("Bias", _points),
    "rmse": ("Root mean square error", _points),
    "correlation": ("Correlation", _plain),
    "significant": (f"Significant at {percent(SIGNIFICANCE)}", percents),
    "coverage": ("Inside A's interval", percents),
    "mean_t": ("Mean t", _plain),
    "mean_abs_t": ("Mean size of t", _plain),
    "mean": ("Mean", _points),
    "sd": ("Standard deviation", _points),
    "p10": ("10th percentile", _points),
    "median": ("Median", _points),
    "p90": ("90th percentile", _points),
}
_METHOD = (
    "Places count equally in every summary. t is the difference of the two means over the square "
    "root of the sum of their variances. It treats A and B as independent, which two calibrations "
    "of one fit are not."
)


def build(found: Comparison) -> Page:
    notes = list(found.notes)
    for name in sorted(found.sources, key=len, reverse=True):
        notes = [note.replace(name, file_name(name)) for note in notes]
    stores = {name: record for name, record in found.sources.items() if record}
    short = {file_name(name): record for name, record in stores.items()}
    if len(short) < len(stores):
        short = dict(zip("AB", stores.values(), strict=True))
    groups = found.matches["group"].unique()[:_MOST_PANELS]
    level = f"{100 * found.interval:g}%"
    text = (
        f"Each mark is a place, and grey lines are {level} intervals. On the diagonal, A "
        "equals B. Differences are A minus B, in points."
    )
    sections = [
        Section(
            "By group",
            [text],
            [Panel(figures.agreement(found, group)) for group in groups],
            [_summary("Agreement", found.groups)],
        )
    ]
    if len(found.sizes):
        tables = [_summary("By the group's share of voters", found.sizes)]
        if len(found.homogeneous):
            title = "By the share of precincts that are nearly all that group"
            tables.append(_summary(title, found.homogeneous))
        sections.append(Section("By size", [], [Panel(figures.difference_by_size(found))], tables))
    if len(found.gaps):
        table = _summary("Gaps over places, in points", found.gaps)
        sections.append(Section("The gap between groups", tables=[table]))
    sections.append(Section("Place by place", tables=[_matches(found.matches, level)]))
    sections += closing_sections(short, [_METHOD])
    finding, detail = _findings(found)
    return Page("Comparison", finding, [detail, *notes], sections, convergence_warnings(short))


def _findings(found: Comparison) -> tuple[str, str]:
    rows = found.groups.rename(columns={"rmse": "rms_difference"}).sort_values("rms_difference")
    least, most = (
        f"{number(row['rms_difference'], 1, 100)} points for the group “{row['group']}”"
        + "".join(f" ({row[key]})" for key in KEYS if key in row)
        for row in (rows.iloc[0], rows.iloc[-1])
    )
    known = "coverage" in rows
    subject = "The estimates miss the known values" if known else "The two sets of estimates differ"
    finding = f"{subject} by about {least}" + f", and by {most}" * (len(rows) > 1)
    pairs = counted(len(found.matches), "pair")
    detail = f"Each figure is a root mean square over places, from {pairs} of shares"
    if known:
        covered = percent(found.matches["covered"].mean())
        detail += f". A's {100 * found.interval:g}% intervals hold {covered} of the known values"
    return f"{finding}.", f"{detail}."


def _summary(title: str, rows: pd.DataFrame) -> Table:
    labels = {heading(name): column for name, column in rows.items() if name not in _COLUMNS}
    columns = {_COLUMNS[n][0]: _COLUMNS[n][1](rows[n]) for n in rows if n in _COLUMNS}
    return Table(title, labels, columns)


def _matches(rows: pd.DataFrame, level: str) -> Table:
    def side(letter: str) -> list[str]:
        if f"lower_{letter}" not in rows:
            return percents(rows[f"mean_{letter}"], 1)
        names = [f"{name}_{letter}" for name in ("mean", "lower", "upper")]
        return estimates(rows, digits=1, columns=names)

    return Table(
        "Both estimates",
        {heading(name): column for name, column in rows.loc[:, :"group"].items()},
        {
            "A": side("a"),
            "B": side("b"),
            "Difference": _points(rows["difference"]),
            "t": _plain(rows["t"]),
        },
        f"Brackets hold {level} intervals.",
    )
