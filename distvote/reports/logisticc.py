"""The report of a LogisTiCC job."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from distvote import figures
from distvote.figures.geojson import Outlines
from distvote.figures.logisticc import seat_forecasts
from distvote.figures.summaries import Summaries
from distvote.reports.maps import map_notes
from distvote.reports.page import Page, Panel, Section, Table
from distvote.reports.wording import (
    chance,
    chance_in_words,
    counted,
    estimates,
    number,
    numbers,
    percent,
    percents,
    span,
)

_MOST_COEFFICIENTS = 6


def build(found: Summaries, outlines: Outlines | None) -> Page:
    chamber = found.table("chamber")
    variant, years = chamber["variant"].iloc[0], chamber["year"]
    ahead = years[chamber["forecast_type"] == "ahead"]
    year = int(ahead.max() if len(ahead) else years.max())
    forecast, record = _forecast(found, variant, year), _record(found, variant)
    (finding, *rest), other = (forecast, record) if len(ahead) or not record else (record, forecast)
    details = [" ".join(sentences) for sentences in (rest, other) if sentences]
    if chamber["variant"].nunique() > 1:
        details.append(f"Unless it names another, this page is about the variant “{variant}”.")
    sections = [
        _chamber(found),
        _one_year(found, year, outlines),
        *_scores(found),
        *_defeat(found, variant),
    ]
    if "quantities" in found.results.children:
        sections += _system(found, variant)
    period = " to ".join(map(str, dict.fromkeys([years.min(), years.max()])))
    return Page(f"LogisTiCC forecasts, {period}", finding, details, sections)


def _forecast(found: Summaries, variant: str, year: int) -> list[str]:
    rows = _of(found.table("chamber"), variant=variant, year=year).set_index("quantity")
    seats, size = (
        rows.loc["dem_seats"],
        float(found.results["observed"]["chamber_size"].sel(year=year)),
    )
    odds = chance_in_words(seats["majority_probability"])
    known = pd.notna(seats["observed"])
    return [
        f"The forecast for {year} puts the Democrats' chance of a majority at {odds}.",
        f"It gives them {number(seats['mean'])} of {number(size)} seats ({found.level} interval: "
        f"{span(seats['lower'], seats['upper'], scale=1)})."
        + (f" They won {number(seats['observed'])}." if known else ""),
    ]


def _record(found: Summaries, variant: str) -> list[str]:
    """How the earliest kind of forecast did, `held-out` or `ahead`, if any has a result."""
    if not _is_scored(found):
        return []
    scores = _of(found.table("scores"), variant=variant).iloc[0]
    held = round(scores["median_seat_covered_95"] * scores["years"])
    return [
        f"Tested on votes that it had not seen, the model's 95% interval held the median seat in "
        f"{held} of {counted(scores['years'], 'election')}.",
        f"That interval was {number(scores['median_seat_width_95'], 1, 100)} points wide on "
        f"average. For single seats, 95% intervals held {percent(scores['district_coverage_95'])} "
        f"of {counted(scores['seats'], 'contested result')}.",
    ]


def _is_scored(found: Summaries) -> bool:
    return bool(found.results["scores"]["pit"].count())


def _of(table: pd.DataFrame, **labels: object) -> pd.DataFrame:
    return table[(table[list(labels)] == pd.Series(labels)).all(axis=1)]


def _kinds(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns of variant and type of forecast, where they vary."""
    columns = {"Variant": rows["variant"], "Forecast": rows["forecast_type"]}
    return {name: labels for name, labels in columns.items() if labels.nunique() > 1}


def _chamber(found: Summaries) -> Section:
    chamber = found.table("chamber")
    median, seats = (_of(chamber, quantity=name) for name in ("median_seat", "dem_seats"))
    table = Table(
        "The chamber by year",
        {"Year": median["year"], **_kinds(median)},
        {
            "Median seat": estimates(median, digits=1),
            "Its result": percents(median["observed"], 1),
            "Democratic seats": estimates(seats, "", scale=1),
            "Seats won": numbers(seats["observed"]),
            "Chance of a majority": [chance(p) for p in seats["majority_probability"]],
        },
        f"Brackets hold {found.level} intervals.",
    )
    text = (
        "Rank the seats by their Democratic share: the party that wins the one in the middle "
        "controls the chamber. No forecast here saw the votes of its own year."
    )
    panels = [Panel(figures.median_seat(found, name)) for name in chamber["variant"].unique()]
    return Section("The median seat", [text], panels, [table])


def _one_year(found: Summaries, year: int, outlines: Outlines | None) -> Section:
    seats = seat_forecasts(found, year, None)
    labels = {"District": seats["district"]}
    columns = {
        "Democratic share": estimates(seats),
        "Chance of a Democratic win": [chance(p) for p in seats["dem_win_probability"]],
    }
    if seats["observed"].notna().any():
        labels["Race"], columns["Result"] = seats["status"], percents(seats["observed"])
    [note] = map_notes(outlines)
    return Section(
        f"{year}, seat by seat",
        panels=[
            Panel(figures.seat_distribution(found, year)),
            Panel(figures.forecast_map(found, year, geojson=outlines), note),
        ],
        tables=[
            Table(f"Seats in {year}", labels, columns, f"Brackets hold {found.level} intervals.")
        ],
    )


def _scores(found: Summaries) -> Iterator[Section]:
    if not _is_scored(found):
        return
    scores = found.table("scores")
    table = Table(
        "Scores",
        {"Variant": scores["variant"], **_kinds(scores)},
        {
            "Years": numbers(scores["years"]),
            "Seats": numbers(scores["seats"]),
            "Seats covered": percents(scores["district_coverage_95"], 1),
            "Median seat covered": percents(scores["median_seat_covered_95"]),
            "Its width, in points": numbers(scores["median_seat_width_95"], 1, 100),
            "CRPS": numbers(scores["crps"], 4),
            "Brier score": numbers(scores["brier"], 4),
            "Log score": numbers(scores["log_score"], 3),
        },
        "Coverage is of 95% intervals. Low CRPS and Brier scores are good, as are high log scores.",
    )
    text = (
        "An honest 95% interval holds the result 95 times in 100, and honest forecasts give level "
        "bars. A hump in the middle means that the intervals are wider than they need be; tall "
        "ends mean that the model is too sure. Seats in one year miss together, so with few "
        "elections some unevenness is chance."
    )
    kind = scores["forecast_type"].iloc[0]
    panels = [Panel(figures.coverage(found, kind))]
    panels += [Panel(figures.pit_histogram(found, v, kind)) for v in scores["variant"].unique()]
    yield Section("Were the intervals honest?", [text], panels, [table])


def _defeat(found: Summaries, variant: str) -> Iterator[Section]:
    if not found.results["forecast"]["defeat_probability"].count():
        return
    rows = _of(found.table("defeat", ["party", "election"]), variant=variant)
    rows = rows.sort_values(["party", "election"])
    parties = rows["party"].map({"in": "President's party", "out": "Other party"})
    table = Table(
        "By kind of election",
        {"Holder": parties, "Election": rows["election"]},
        {"Seats": numbers(rows["seats"]), "Mean probability": percents(rows["probability"], 1)},
    )
    text = "The forecast chance that the holder of a seat loses it, if every holder runs again."
    yield Section("Probability of defeat", [text], [Panel(figures.defeat(found))], [table])


def _system(found: Summaries, variant: str) -> Iterator[Section]:
    """What the fits to whole decades say."""
    bands = f"Bands are {found.level} intervals."
    measures = ["partisan_bias", "concentration"]
    advantages = [f"incumbency_advantage_{party}" for party in ("democratic", "republican")]
    means = _of(found.table("quantities"), variant=variant).pivot(
        index="year", columns="quantity", values="mean"
    )
    is_shared = np.allclose(*means[advantages].to_numpy().T)
    measures += advantages[: 1 if is_shared else 2]
    text = (
        "Bias is the Democrats' share of seats, less one half, if a uniform swing brought the mean "
        "district vote to 50%. Concentration is the chance that a seat expected to be even ends "
        "between 45% and 55%. An incumbent's advantage is over an open seat that would be even."
    )
    panels = [Panel(figures.quantity(found, name)) for name in measures]
    if is_shared:
        panels[-1] = Panel(panels[-1].chart, "This variant gives Republicans the same advantage.")
    yield Section(
        "Bias and concentration", [f"{text} {bands}"], [*panels, Panel(figures.seats_votes(found))]
    )

    covariates = _of(found.table("coefficients"), variant=variant)["covariate"].unique()
    text = (
        "The intercept is the year's national tide, and the lag is the weight of the seat's "
        "previous vote. A coefficient with no year effects changes only between decades."
    )
    if len(covariates) > _MOST_COEFFICIENTS:
        text += f" These are the first {_MOST_COEFFICIENTS} of {len(covariates)}."
    panels = [Panel(figures.coefficient(found, name)) for name in covariates[:_MOST_COEFFICIENTS]]
    yield Section("Coefficients over time", [f"{text} {bands}"], panels)

    panels = [Panel(figures.quantity(found, "uncontested_rate"))]
    if len(_of(found.table("imputed"), variant=variant)):
        panels.append(
            Panel(figures.imputed_shares(found), "Each mark is one seat's posterior mean.")
        )
    text = (
        "An unopposed winner has no two-party share, yet the next forecast needs one. The model "
        "imputes the share that a contest would have given."
    )
    yield Section("Uncontested seats", [text], panels)
