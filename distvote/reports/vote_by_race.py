"""The report of a vote-by-race job."""

import pandas as pd

from distvote import figures
from distvote.figures.geojson import Outlines
from distvote.figures.maps import store_districts
from distvote.figures.summaries import Summaries
from distvote.figures.vote_by_race import choice_of, people_of, shares_by
from distvote.reports.closing import without_folders
from distvote.reports.maps import describe_districts, map_notes
from distvote.reports.page import Page, Panel, Section, Table
from distvote.reports.wording import (
    FIXED,
    counted,
    estimates,
    heading,
    joined,
    number,
    numbers,
    percent,
    percents,
)
from distvote.vote_by_race.methods.constraints import area_levels, group_variable
from distvote.vote_by_race.methods.quantities import TINY

_MOST_MAPS = 8
_MOST_IN_HEADLINE = 5
_MOST_BYTES_LOADED = 300_000_000


def build(found: Summaries, outlines: Outlines | None) -> Page:
    _load_shares(found)
    overall, choice = shares_by(found), choice_of(found)
    variable, groups = group_variable(found.results), list(overall["group"])
    largest = overall.nlargest(_MOST_IN_HEADLINE, "electorate").sort_index().dropna(subset="mean")
    first, *others = [
        f"{percent(r.mean)} of {people_of(found, r.group)}" for r in largest.itertuples()
    ]
    finding = f"An estimated {first} chose “{choice}”" + f", against {joined(others)}" * bool(
        others
    )
    details = _details(found, overall)
    if found.job["model"]["prior_only"]:
        finding = "This job ignored the survey's answers, so nothing here is an estimate"
        details = ["Every share and gap below shows only what the model's prior allows."]
    sections = [
        _overall(found, overall),
        Section(
            "Each group, by district",
            map_notes(outlines, len(groups), _MOST_MAPS),
            [Panel(figures.share_map(found, g, geojson=outlines)) for g in groups[:_MOST_MAPS]],
        ),
        _gaps(found, outlines),
        _places(found),
        _calibration(found),
        _variation(found),
        _prior(found, groups),
    ]
    title = f"Vote by {variable}" + f", from a survey of {found.job['year']}" * bool(
        found.job["year"]
    )
    return Page(title, f"{finding}.", details, sections)


def _load_shares(found: Summaries) -> None:
    """A dozen tables pool the same draws, so read them once if they are small enough."""
    if found.results["estimates"].nbytes < _MOST_BYTES_LOADED:
        found.results = found.results.copy()
        for group in ("estimates", "constant_data", "population"):
            found.results[group] = found.results[group].to_dataset().compute()


def _details(found: Summaries, overall: pd.DataFrame) -> list[str]:
    job = found.job
    other_side = " or ".join(job["survey"]["outcome"]["no"])
    basis = [
        text
        for key, text in [
            ("results", "each district's result"),
            ("reference", "the results of another vote"),
            ("targets", "known shares of some groups"),
        ]
        if job[key]
    ]
    details = [
        f"These are shares of those who chose that or “{other_side}”, in "
        f"{describe_districts(found)}. They rest on {overall['respondents'].sum():,} survey "
        + (
            f"answers, adjusted to match {joined(basis)}."
            if basis
            else "answers, with no known result to correct the survey's bias."
        )
    ]
    if fixed := list(overall["group"][overall["upper"] - overall["lower"] < FIXED]):
        details[0] += (
            f" Those totals alone fix the overall {'shares' if fixed[1:] else 'share'} for "
            f"{joined(fixed)}. The survey adds only the variation from place to place."
        )
    gaps = found.table("gaps").dropna(subset="mean")
    if len(gaps):
        versus = gaps["versus"].iloc[0]
        base, own = versus.removeprefix("non-"), gaps[gaps["versus"] == versus]
        [whole] = estimates(found.table("gaps", [])[:1], " points")
        details.append(
            f"The gap between {people_of(found, base)} and all others is {whole}. Their share is "
            f"clearly the higher in {(own['lower'] > 0).sum():,} of {counted(len(own), 'district')}"
            f" and clearly the lower in {(own['upper'] < 0).sum() or 'none'}. That is judged by "
            f"{found.level} intervals, which this page gives in brackets."
        )
    return details


def _overall(found: Summaries, overall: pd.DataFrame) -> Section:
    sizes = found.table("electorate", [group_variable(found.results)])
    columns = {
        "Share": estimates(overall, digits=1),
        f"Of all {found.job['universe']}": percents(overall["electorate"], 1),
        **({"Turnout": percents(sizes["turnout"])} if "turnout" in sizes else {}),
        "Respondents": numbers(overall["respondents"]),
    }
    note = "Group sizes and turnout come from the synthetic population, which has no intervals."
    table = Table("Over all districts", {"Group": overall["group"]}, columns, note)
    return Section("The groups", panels=[Panel(figures.group_shares(found))], tables=[table])


def _gaps(found: Summaries, outlines: Outlines | None) -> Section:
    versus = list(found.table("gaps")["versus"].unique())
    base = versus[0].removeprefix("non-")
    versus = versus[1:] if len(versus) == 2 else versus  # With two groups, the two are one.
    quantiles = found.table("gap-distribution").set_index(["quantile", "versus"])
    spread = {
        name: estimates(quantiles.loc[quantile].loc[versus], "")
        for name, quantile in [("10th percentile", 0.1), ("Median", 0.5), ("90th percentile", 0.9)]
    }
    overall = estimates(found.table("gaps", []).set_index("versus").loc[versus], "")
    return Section(
        "The gap",
        [f"The gap is the share among {people_of(found, base)} less another group's, in points."],
        [Panel(figures.gap_map(found, label, geojson=outlines)) for label in versus[:4]],
        [Table("Gaps over districts", {f"{base} minus": versus}, {"Overall": overall, **spread})],
    )


def _places(found: Summaries) -> Section:
    districts = store_districts(found)
    levels = area_levels(districts)
    levels = [level for level in levels if level != "division" or "state" not in levels]
    tables = [
        _place_table(found, level)
        for level in levels
        if level == "district" or len(set(districts[level].to_numpy())) > 1
    ]
    text = (
        f"Each share has its {found.level} interval. A dagger (†) marks a group that is under "
        f"{percent(TINY)} of the {found.job['universe']} there, whose estimate is mostly borrowed "
        "from elsewhere. Choose a heading to sort by it."
    )
    return Section("Place by place", [text], tables=tables)


def _place_table(found: Summaries, level: str) -> Table:
    shares = shares_by(found, level)
    marks = shares["tiny"].map({True: " †", False: ""})
    shares = shares.assign(text=estimates(shares) + marks.where(shares["mean"].notna(), ""))
    places = shares[level].unique()
    wide = shares.pivot(index=level, columns="group", values="text").loc[places]
    gaps = found.table("gaps", None if level == "district" else [level])
    versus = gaps["versus"].iloc[0]
    gaps = gaps[gaps["versus"] == versus].set_index(level).loc[places]
    columns = {
        **{group: wide[group] for group in shares["group"].unique()},
        f"{versus.removeprefix('non-')} minus {versus}": estimates(gaps, ""),
        "Respondents in all": numbers(shares.groupby(level)["respondents"].sum().loc[places]),
    }
    return Table(f"By {level}", {heading(level): places}, columns)


def _calibration(found: Summaries) -> Section:
    errors = Panel(figures.standard_errors(found))
    if found.results["estimates"].sizes["calibration"] == 1:
        text = "This job has no known results or targets, so nothing was calibrated."
        return Section("Standard errors", [text], [errors])
    steps = found.table("calibration")
    moves = {
        "Standard error before": "se_before",
        "Standard error after": "se_after",
        "Mean change": "mean_difference",
        "Root mean square change": "rms_difference",
    }
    tables = [
        Table(
            "What calibration changed",
            {"Group": steps[group_variable(found.results)], "Step": steps["step"]},
            {name: numbers(steps[column], 1, 100) for name, column in moves.items()},
            "In points, over districts.",
        )
    ]
    if found.job["targets"]:
        targets = found.table("targets")
        used = estimates(targets, digits=1, columns=("used_mean", "used_lower", "used_upper"))
        given = {
            "Given": percents(targets["given"], 1),
            "Its standard error": numbers(targets["se"], 1, 100),
        }
        tables.append(Table("Targets", {"Target": targets["target"]}, given | {"Used": used}))
    record = found.results.attrs
    text = (
        "A survey misses the known totals. One-way calibration shifts every group in a district "
        "alike, to match its result. Two-way calibration also matches the groups' targets."
    )
    moved = Panel(figures.before_and_after(found), "Each mark is one group in one district.")
    findings = [without_folders(finding, record) for finding in record["findings"]]
    return Section("Calibration", [text, *findings], [moved, errors], tables)


def _variation(found: Summaries) -> Section:
    kappa, variable = found.table("kappa"), group_variable(found.results)
    first, last = estimates(kappa[kappa["source"] == variable])
    text = (
        f"Of the variation in shares among groups and districts, {variable} explains {first} when "
        f"it is counted before place, and {last} when it is counted after. The rest is what "
        "neither explains alone: gaps that differ from one district to the next."
    )
    return Section(
        f"{heading(variable)} or place?", [text], [Panel(figures.variance_shares(found))]
    )


def _prior(found: Summaries, groups: list[str]) -> Section:
    model = found.job["model"]
    text = (
        "Grey bars show the shares that the model allows before it sees any answer. They should "
        "cover every share that is plausible, or the prior would decide the estimates. The prior "
        f"scale is {number(model['coefficient_sd'], 2)} for coefficients and "
        f"{number(model['scale_sd'], 2)} for varying effects, in the formula "
        f"{found.results['posterior'].attrs['formula']}."
    )
    panels = [Panel(figures.prior_check(found, group)) for group in groups[:4]]
    return Section("Prior predictive check", [text], panels)
