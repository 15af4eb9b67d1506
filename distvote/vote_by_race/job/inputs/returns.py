"""Tables with one row per district: election results, and covariates."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.readers.districts import district_columns
from distvote.readers.numbers import parse_number
from distvote.readers.spelling import fold, listing
from distvote.readers.table import Table
from distvote.vote_by_race.job.inputs.reading import Reading, keep_year
from distvote.vote_by_race.job.spec import RESERVED_NAMES, ResultsSection

# Standard errors by which survey and returns must disagree. Chance does so once in 700 jobs
# whose districts all vote alike, and never where they differ.
_SWAP_EVIDENCE = 3.0


@dataclass(frozen=True)
class Results:
    key: str
    name: str
    returns: xr.Dataset
    votes: xr.DataArray | None
    adults: xr.DataArray | None


def read_results(reading: Reading, key: str, section: ResultsSection, known: pd.Index) -> Results:
    votes, adults = (
        (section.turnout.votes, section.turnout.adults) if section.turnout else (None,) * 2
    )
    if fold(section.yes) == fold(section.no):
        raise InputError(f"`{key}.yes` and `{key}.no` are one column.", "Name one for each side.")
    table = reading.open(
        key, section.path, [section.yes, section.no, votes, adults, section.district]
    )
    keep_year(table, section.year or reading.spec.year, f"{key}.year")
    column = section.district or table.require(*reading.district_columns)
    if table.text(column).isna().any():  # a spreadsheet's last row, with sums and no label
        table.leave_out_totals(counts=[section.yes, section.no])
    rows = reading.one_row_each(table, known, column)
    counts = {column: table.counts(column) for column in (section.yes, section.no)}
    for column, side in counts.items():
        table.refuse(
            side == 0,
            column,
            "makes the district's share exactly 0 or 1, which no calibration can reach",
            "Use a contested race, or remove the district from all of the job's files.",
        )
    if votes:
        counts[votes] = table.counts(votes)
        table.refuse(
            # Votes that were shared out among districts are rounded.
            counts[votes] + 2 < counts[section.yes] + counts[section.no],
            votes,
            f"is less than {section.yes} and {section.no} together",
            f"Name the column of all votes cast in `{key}.turnout.votes`.",
        )
    if adults:
        counts[adults] = table.counts(adults)

    def by_district(column: str) -> xr.DataArray:
        return xr.DataArray(counts[column].loc[rows].to_numpy(), {"district": list(known)})

    return Results(
        key,
        table.name,
        xr.Dataset({"yes": by_district(section.yes), "no": by_district(section.no)}),
        by_district(votes) if votes else None,
        by_district(adults) if adults else None,
    )


def check_votes(results: Results, adults: xr.DataArray, eligible: xr.DataArray | float) -> None:
    """Refuse more votes than people who could cast them, and shares given as votes."""
    two_sides = results.returns["yes"] + results.returns["no"]
    if two_sides.max() <= 101 and (two_sides < adults / 10).all():
        raise InputError(
            f"{results.name} has at most {two_sides.max().item():g} votes in a district, so its "
            "columns look like shares.",
            f"Name columns of vote counts in `{results.key}.yes` and `{results.key}.no`.",
        )
    votes = two_sides if results.votes is None else results.votes
    allowed = adults * eligible
    if (wrong := votes >= allowed).any():
        district = wrong.idxmax("district").item()
        raise InputError(
            f"{results.name} has {votes.loc[district].item():,.0f} votes in {district}, where "
            f"{allowed.loc[district].item():,.0f} adults could vote.",
            "Use results and population tables of the same districts and about the same year.",
        )


def check_sides(results: Results, respondents: pd.DataFrame, answer: str) -> None:
    """Refuse a survey and returns that are each other's mirror image."""
    returns = results.returns
    by_district = (returns["yes"] / (returns["yes"] + returns["no"])).to_numpy()
    shares = by_district[respondents["district"].cat.codes]
    answers = respondents[answer].to_numpy()
    root_n = np.sqrt(len(answers))
    spread = shares.std() * answers.std()
    correlation = np.cov(shares, answers, bias=True)[0, 1] / spread if spread > 1e-9 else 0.0
    # Where districts are too few or too alike to tell, a lopsided result can: 70% against 30%.
    said, counted = answers.mean(), shares.mean()
    mirrored = abs(said - counted) - abs(1 - said - counted) > 0.2 + _SWAP_EVIDENCE / root_n
    if correlation * root_n < -_SWAP_EVIDENCE:
        fault = "the more a district votes yes, the less its respondents say so"
    elif mirrored and correlation * root_n < _SWAP_EVIDENCE:
        fault = f"{said:.0%} of respondents say yes, and {counted:.0%} of votes do"
    else:
        return
    outcome = "survey.outcome" if answer == "outcome" else "reference.outcome"
    raise InputError(
        f"The survey and {results.name} run against each other: {fault}.",
        f"Check that `yes` is the same side in `{outcome}` and in `{results.key}`.",
    )


def read_covariates(reading: Reading, districts: pd.DataFrame) -> pd.DataFrame:
    """The table's numeric columns, under lower-case names with underscores."""
    source = reading.spec.model.covariates
    if source is None:
        return pd.DataFrame(index=districts.index)
    table = reading.open("model.covariates", source, every_column=True)
    keep_year(table, reading.spec.year)
    rows = reading.one_row_each(table, districts.index)
    places = [*reading.district_columns, *district_columns(reading.spec.geography), *districts]
    others = [c for c in table.columns if fold(c) not in map(fold, [*places, "year"])]
    numeric = {fold(c).replace(" ", "_"): c for c in others if _has_numbers(table, c)}
    if not numeric:
        raise InputError(
            f"{table.name} has no numeric column besides the districts.",
            "Add one, or remove `model.covariates`.",
        )
    if taken := [name for name in numeric if name in (*RESERVED_NAMES, *reading.variables)]:
        raise InputError(
            f"{table.name} has a column {taken[0]!r}, a name that the model uses already.",
            "Rename the column.",
        )
    reading.notes.append(f"The covariates are {listing(sorted(numeric), 30)}.")
    values = {name: table.numbers(numeric[name]).loc[rows].to_numpy() for name in sorted(numeric)}
    return pd.DataFrame(values, districts.index)


def _has_numbers(table: Table, column: str) -> bool:
    def is_number(text: str) -> bool:
        return parse_number(text) is not None or parse_number(text, ",") is not None

    return bool(table.parse(column, is_number, blank_ok=True).eq(True).any())
