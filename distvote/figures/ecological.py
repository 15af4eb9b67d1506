"""The figures of an ecological job. Each is of the first contest unless it is given one."""

from collections.abc import Sequence
from itertools import cycle

import pandas as pd

from distvote.ecological.methods.precincts import NONE
from distvote.figures.chart import BLUE, COLOURS, INK, VERMILION, Chart, fitted, styled
from distvote.figures.maps import GeoJson, map_of, share_scale
from distvote.figures.marks import party_of, points, ranges
from distvote.figures.summaries import Results, Summaries, pick, summaries_of

_KIND = "ecological"


def is_lone_choice(found: Summaries, contest: str) -> bool:
    """Whether a contest lists one choice, as turnout does. Its shares are then of all people."""
    return any(own["name"] == contest and len(own["choices"]) == 1 for own in found.job["contests"])


def telling_shares(found: Summaries, table: pd.DataFrame) -> pd.DataFrame:
    """The rows of shares among those who chose or, beside a lone choice, among all people."""
    lone = [contest for contest in table["contest"].unique() if is_lone_choice(found, contest)]
    is_of_people = table["quantity"] == "share"
    return table[(is_of_people == table["contest"].isin(lone)) & (table["choice"] != NONE)]


def voter_shares(found: Summaries, contest: str | None, pooled: bool) -> pd.DataFrame:
    """A contest's shares, by district or over all of them."""
    table = telling_shares(found, found.table("shares", [] if pooled else None))
    return pick(table, "contest", contest)[1]


def _whom(share: pd.Series) -> str:
    return "people" if share["quantity"] == "share" else "voters"


def _one_share(
    found: Summaries, group: str | None, choice: str | None, contest: str | None
) -> tuple[pd.Series, pd.DataFrame]:
    """A group's share for a choice, by default its favourite: pooled, and by district."""
    rows = pick(voter_shares(found, contest, pooled=True), "group", group)[1]
    pooled = pick(rows.sort_values("mean", ascending=False), "choice", choice)[1].iloc[0]
    each = voter_shares(found, contest, pooled=False)
    return pooled, each[(each["group"] == pooled["group"]) & (each["choice"] == pooled["choice"])]


def _colours(choices: Sequence[str]) -> dict[str, str]:
    """Each party's usual colour for its first candidate, and neither's for anyone else."""
    parties = {"Democratic": BLUE, "Republican": VERMILION}
    first = {party_of(choice): choice for choice in choices[::-1]}
    colours = {first[party]: colour for party, colour in parties.items() if party in first}
    spare = [colour for colour in COLOURS if not colours or colour not in parties.values()]
    return colours | dict(zip([c for c in choices if c not in colours], cycle(spare)))


def _title(share: pd.Series) -> str:
    return f"{share['contest']}: {share['choice']} among {share['group']} {_whom(share)}"


@styled
def intervals_in_bounds(
    results: Results, contest: str | None = None, district: str | None = None
) -> Chart:
    """Each group's vote with its interval, inside the bounds: in one district, or over all.

    >>> intervals_in_bounds("storage/v1/ecological.zarr").axes.get_xlabel()
    "Share of the group's voters, with 80% interval"
    """
    found = summaries_of(results, _KIND)
    rows = voter_shares(found, contest, pooled=district is None)
    rows = rows if district is None else pick(rows, "district", district)[1]
    title = (
        f"{rows['contest'].iloc[0]}: how each group voted{f' in {district}' if district else ''}"
    )
    chart = ranges(title, rows, "group", "choice", _colours(rows["choice"].unique()))
    label = f"Share of the group's {_whom(rows.iloc[0])}, with {found.level} interval"
    chart.axes.set(xlim=(0, 1), xlabel=label)
    return chart


@styled
def district_intervals(
    results: Results,
    group: str | None = None,
    choice: str | None = None,
    contest: str | None = None,
) -> Chart:
    """One group's share for one choice in each district, with its interval inside the bounds.

    >>> district_intervals("storage/v1/ecological.zarr", "Black").axes.get_xlim()[1] == 1
    np.True_
    """
    found = summaries_of(results, _KIND)
    pooled, rows = _one_share(found, group, choice, contest)
    chart = ranges(_title(pooled), rows, "district", "choice", _colours([pooled["choice"]]))
    chart.axes.set(xlim=(0, 1), xlabel=f"Share, with {found.level} interval")
    return chart


def support_map(
    results: Results,
    group: str | None = None,
    choice: str | None = None,
    contest: str | None = None,
    *,
    geojson: GeoJson = None,
) -> Chart:
    """A map of one group's share for one choice, by default its favourite.

    >>> "among Black voters" in support_map("storage/v1/ecological.zarr", "Black").title
    True
    """
    found = summaries_of(results, _KIND)
    pooled, rows = _one_share(found, group, choice, contest)
    return map_of(found, rows, _title(pooled), share_scale(pooled["choice"]), geojson)


@styled
def precinct_scatter(
    results: Results,
    group: str | None = None,
    choice: str | None = None,
    contest: str | None = None,
) -> Chart:
    """Precincts' votes for a choice against a group's part of their people, and the estimate.

    >>> precinct_scatter("storage/v1/ecological.zarr", "Black").axes.get_xlabel()
    "Black share of the precinct's people"
    """
    found = summaries_of(results, _KIND)
    pooled, _ = _one_share(found, group, choice, contest)
    precincts = found.results["precincts"].to_dataset()[["people", "votes"]]
    precincts = precincts.isel(row=precincts["contest"].to_numpy() == pooled["contest"])
    people, votes = (counts.to_pandas() for counts in precincts.compute().values())
    if _whom(pooled) == "voters":
        votes = votes.drop(columns=NONE, errors="ignore")
    shares = {
        "people": people[pooled["group"]] / people.sum(axis=1),
        "votes": votes[pooled["choice"]] / votes.sum(axis=1),
    }
    chart = Chart(f"{pooled['contest']}: precincts by {pooled['group']} share")
    points(chart, pd.DataFrame(shares), "people", "votes")
    chart.axes.vlines(1.03, pooled["lower"], pooled["upper"], color=INK, lw=2)
    estimate = chart.axes.plot(1.03, pooled["mean"], "D", color=INK, ms=5, clip_on=False)
    chart.legend([chart.axes.lines[1], *estimate], ["Precinct", "Estimate for the group"])
    chart.axes.set(
        xlim=(0, 1.06),
        ylim=(0, 1),
        xlabel=f"{fitted(pooled['group'], 24, 1)} share of the precinct's people",
        ylabel=f"Vote for {fitted(pooled['choice'], 24, 1)}",
    )
    return chart
