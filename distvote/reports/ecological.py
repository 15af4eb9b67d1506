"""The report of an ecological job."""

import pandas as pd

from distvote import figures
from distvote.figures.ecological import is_lone_choice, telling_shares, voter_shares
from distvote.figures.geojson import Outlines
from distvote.figures.summaries import Summaries
from distvote.reports.maps import describe_districts, map_notes
from distvote.reports.page import Page, Panel, Section, Table
from distvote.reports.wording import (
    chance,
    chance_in_words,
    counted,
    estimates,
    joined,
    numbers,
    percent,
    percents,
    span,
)

_MOST_CONTESTS = 12
_MOST_DISTRICT_ROWS = 30
_SURE = 0.95


def build(found: Summaries, outlines: Outlines | None) -> Page:
    contests = list(found.table("polarization", [])["contest"].unique())
    contested = [contest for contest in contests if not is_lone_choice(found, contest)]
    pair = _largest_pair(found, (contested or contests)[0])
    finding, *details = _findings(found, pair) if contested else _lone_findings(found, contests[0])
    pooled = _same_groups(found.table("polarization", []), pair)
    pooled = pooled[pooled["contest"].isin(contested)]
    if len(pooled) > 1:
        details = [finding, *details]
        finding = (
            f"{pair['group']} and {pair['versus']} voters very likely had different first "
            f"choices in {_surely_differ(pooled, 'contest')}."
        )
    among = "those who made a listed choice" if contested else "all of a group's people"
    if 0 < len(contested) < len(contests):
        among += " (or all people, where a contest lists just one)"
    sure = f" “Very likely” means a probability of {percent(_SURE)} or more."
    details = [
        " ".join(details) + sure * ("very likely" in " ".join([finding, *details])),
        f"Shares are among {among}, and brackets hold {found.level} "
        "intervals. Ballots are secret, so all of this is inferred from precinct totals: an "
        "interval trusts the model, and the bounds trust only the counts.",
    ]
    if len(contests) > _MOST_CONTESTS:
        details.append(f"The first {_MOST_CONTESTS} contests have figures; the tables have all.")
    groups = 4 if len(contests) == 1 else 2 if len(contests) <= 4 else 1
    sections = [_contest(found, name, groups, outlines) for name in contests[:_MOST_CONTESTS]]
    title = f"Voting by group, from precinct returns in {describe_districts(found)}"
    if contested:
        sections.append(_polarization(found, contested))
    return Page(title, finding, details, [*sections, _estimators(found)])


def _by_size(found: Summaries, contest: str) -> list[str]:
    """The groups, largest first. The remainder is left out where the job names two or more."""
    people = voter_shares(found, contest, pooled=True).groupby("group", sort=False)["people"]
    groups = list(people.first().sort_values(ascending=False, kind="stable").index)
    named = [group for group in groups if group in found.job["precincts"]["groups"]]
    return named if len(named) > 1 else sorted(groups, key=lambda group: group not in named)


def _largest_pair(found: Summaries, contest: str) -> pd.Series:
    """The polarization of the two largest groups, over all districts."""
    first, *others = _by_size(found, contest)
    rows = found.table("polarization", [])
    rows = rows[(rows["contest"] == contest) & (rows["group"] == first)]
    return (rows[rows["versus"] == others[0]] if others else rows).iloc[0]


def _same_groups(table: pd.DataFrame, pair: pd.Series) -> pd.DataFrame:
    return table[(table["group"] == pair["group"]) & (table["versus"] == pair["versus"])]


def _surely_differ(rows: pd.DataFrame, noun: str) -> str:
    return f"{(rows['probability_differ'] >= _SURE).sum():,} of {counted(len(rows), noun)}"


def _lone_findings(found: Summaries, contest: str) -> list[str]:
    rows = voter_shares(found, contest, pooled=True)
    shares = [f"{percent(row.mean)} of {row.group} people" for row in rows.itertuples()]
    return [
        f"In “{contest}”, “{rows['choice'].iloc[0]}” counts an estimated {joined(shares)}.",
        "With one choice listed, there are no preferences to compare.",
    ]


def _findings(found: Summaries, pair: pd.Series) -> list[str]:
    contest, choice = pair["contest"], pair["preferred"]
    shares = voter_shares(found, contest, pooled=True)
    shares = shares[shares["choice"] == choice].set_index("group")
    support = f"{percent(pair['support'])} of {pair['group']} voters"
    finding = f"In “{contest}”, an estimated {support} chose “{choice}”"
    if pd.isna(pair["versus"]):
        return [f"{finding}.", "There is no other group to compare them with."]
    ours, theirs = shares.loc[pair["group"]], shares.loc[pair["versus"]]
    ends = pair[["gap", "gap_lower", "gap_upper"]].to_numpy(float)
    ends = ends if ends[0] >= 0 else -ends[[0, 2, 1]]
    [gap] = estimates(pd.DataFrame([ends], columns=["mean", "lower", "upper"]), " points")
    certain = (
        ours["bound_lower"] > theirs["bound_upper"] or ours["bound_upper"] < theirs["bound_lower"]
    )
    findings = [
        f"{finding}, against {percent(theirs['mean'])} of {pair['versus']} voters.",
        f"The gap is {gap}, and the probability that their first choices differ is "
        f"{chance_in_words(pair['probability_differ'])}.",
        "The two groups' bounds do not overlap, so there is a gap whatever the model."
        if certain
        else "The two groups' bounds overlap, so the size of the gap rests on the model.",
    ]
    each = _same_groups(found.table("polarization"), pair)
    each = each[each["contest"] == contest]
    if len(each) > 1:
        findings.append(
            f"Their first choices very likely differ in {_surely_differ(each, 'district')}."
        )
    return findings


def _contest(found: Summaries, contest: str, most: int, outlines: Outlines | None) -> Section:
    groups = _by_size(found, contest)[:most]
    districts = voter_shares(found, contest, pooled=False)["district"].nunique()
    precincts = int(found.results["counts"]["precincts"].sel(contest=contest).sum())
    text = [
        f"{counted(precincts, 'precinct')} in {counted(districts, 'district')}. Grey bars are the "
        "bounds: the longer the bar, the more the estimate inside it owes to the model. Each "
        "scatter shows the vote for the group's first choice."
    ]
    panels = [Panel(figures.intervals_in_bounds(found, contest))]
    panels += [Panel(figures.precinct_scatter(found, group, None, contest)) for group in groups]
    if most > 1 and 1 < districts <= _MOST_DISTRICT_ROWS:
        panels += [Panel(figures.district_intervals(found, g, None, contest)) for g in groups]
    if outlines or (most > 1 and districts > _MOST_DISTRICT_ROWS):
        text += map_notes(outlines)
        panels += [
            Panel(figures.support_map(found, g, None, contest, geojson=outlines)) for g in groups
        ]
    return Section(contest, text, panels)


def _where(rows: pd.DataFrame) -> dict[str, pd.Series]:
    """The columns of contest and district, where they vary."""
    varying = [key for key in ("district", "contest") if key in rows and rows[key].nunique() > 1]
    return {key.capitalize(): rows[key] for key in varying}


def _bounds(rows: pd.DataFrame) -> list[str]:
    return [span(*ends) for ends in rows[["bound_lower", "bound_upper"]].to_numpy()]


def _polarization(found: Summaries, contests: list[str]) -> Section:
    each, pooled = (
        rows[rows["contest"].isin(contests)]
        for rows in (found.table("polarization"), found.table("polarization", []))
    )
    parts = {"Over all districts": pooled}
    if each["district"].nunique() > 1:
        parts["By district"] = each
    tables = []
    for title, rows in parts.items():
        labels = {"Group": rows["group"], "First choice": rows["preferred"]}
        labels |= {"Versus": rows["versus"], "Its first choice": rows["versus_preferred"]}
        columns = {
            "Support": estimates(rows, columns=("support", "support_lower", "support_upper")),
            "Bounds": _bounds(rows),
            "Gap, in points": estimates(rows, "", columns=("gap", "gap_lower", "gap_upper")),
            "Chance that they differ": [chance(p) for p in rows["probability_differ"]],
        }
        tables.append(Table(title, _where(rows) | labels, columns))
    text = (
        "Support is the share of the group's voters who made its first choice. The gap is that, "
        "less the same choice's share in the other group. The last column is the probability that "
        "the two groups' first choices differ."
    )
    return Section("Polarization", [text], tables=tables)


def _estimators(found: Summaries) -> Section:
    rows = telling_shares(found, found.table("estimators"))
    table = Table(
        "Each estimator",
        _where(rows) | {"Group": rows["group"], "Choice": rows["choice"]},
        {
            "R × C": estimates(rows, columns=("rxc", "lower", "upper")),
            "Bounds": _bounds(rows),
            "Goodman": percents(rows["goodman"]),
            "Homogeneous": percents(rows["homogeneous"]),
            "Homogeneous precincts": numbers(rows["homogeneous_precincts"]),
        },
    )
    text = (
        "Simpler estimators, as a check on the model. A homogeneous precinct is at least "
        f"{percent(found.job['model']['homogeneous'])} one group. Goodman's regression is shown "
        "as it comes, even below 0 or above 100%."
    )
    return Section("Other estimators", [text], tables=[table])
