"""The respondents: each one's district, cell, turnout and answers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from distvote.errors import InputError
from distvote.readers import ces
from distvote.readers.demographics import (
    apply_hispanic_origin,
    leave_out_cellless,
    read_cells,
    usual_columns,
)
from distvote.readers.spelling import fold, listing, quote
from distvote.readers.table import Table
from distvote.vote_by_race.job.inputs.reading import Reading, keep_year
from distvote.vote_by_race.job.spec import Outcome


def read_survey(reading: Reading, districts: pd.Index) -> pd.DataFrame:
    spec, section = reading.spec, reading.spec.survey
    outcomes = {"outcome": section.outcome}
    if spec.reference:
        outcomes["reference"] = spec.reference.outcome
    named = [section.turnout, section.weight, *section.columns.values()]
    usual = [column for name in [*reading.variables, "hispanic"] for column in usual_columns(name)]
    table = reading.open(
        "survey",
        section.path,
        [*(outcome.column for outcome in outcomes.values()), *named],
        [*usual, *ces.TURNOUT_COLUMNS, *ces.YEARLY_COLUMNS, "cd_up"],
    )
    keep_year(table, spec.year)
    year = _survey_year(table, spec.year)
    # Before any respondent is left out, so that a rare answer is not taken for a misspelt one.
    answers = {name: _read_answers(table, outcome, name) for name, outcome in outcomes.items()}

    district_column = section.columns.get("district") or _district_column(reading, table, year)
    categories = {"district": reading.districts(table, districts, district_column, blank_ok=True)}
    categories |= _read_cells(reading, table, year)
    numbers = {"voted": _read_turnout(reading, table, year), **answers}
    numbers["weight"] = _read_weights(table, section.weight)

    labels = {"district": districts, **{n: v.labels for n, v in reading.variables.items()}}
    survey = pd.DataFrame(
        {name: pd.Categorical(c.loc[table.index], labels[name]) for name, c in categories.items()}
        | {name: values.loc[table.index].to_numpy() for name, values in numbers.items()}
    )
    reading.notes.append(f"The survey's districts are from its column {quote(district_column)}.")
    for name, outcome in outcomes.items():
        _account_for_answers(reading, table, survey, name, outcome)
    return survey.sort_values(list(survey.columns), ignore_index=True)


def modelled(survey: pd.DataFrame, answer: str, universe: str) -> pd.DataFrame:
    """The respondents whose answer enters the vote model."""
    answered = survey[answer].notna()
    return survey[answered & (survey["voted"] == 1) if universe == "voters" else answered]


def _survey_year(table: Table, year: int | None) -> int | None:
    own = next(iter(table.text("year").dropna()), "") if "year" in table else ""
    if not (len(own) == 4 and own.isascii() and own.isdigit()):
        return year
    if year not in (None, int(own)):
        raise InputError(
            f"{table.name} is of {own}, and the job's year is {year}.",
            "Set `year` to the survey's year.",
        )
    return int(own)


def _first_filled(table: Table, names: Sequence[str]) -> str | None:
    """A file of several years has columns that are blank throughout some of them."""
    return next((name for name in names if name in table and table.text(name).notna().any()), None)


def _district_column(reading: Reading, table: Table, year: int | None) -> str:
    names = reading.district_columns
    if reading.spec.geography == "congress":
        names = (*ces.district_columns(table, year), *names)
    remedy = "Name the column of districts in `survey.columns.district`."
    return _first_filled(table, names) or table.require(*names, remedy=remedy)


def _read_cells(reading: Reading, table: Table, year: int | None) -> dict[str, pd.Series]:
    named = reading.spec.survey.columns
    codebook = ces.YEARLY_CODEBOOK if ces.is_yearly(table) else None
    cells = {}
    for name, variable in reading.variables.items():
        remedy = f"Name it in `survey.columns.{name}`, or leave it out of `cells.variables`."
        column = named.get(name) or _first_filled(table, usual_columns(name))
        column = column or table.require(*usual_columns(name), remedy=remedy)
        cells[name] = read_cells(
            table, variable, column, year=year, codebook=codebook, blank_ok=True
        )
        if (cells[name].fillna("") == "").all():
            table.fail(
                table.index[0],
                column,
                f"is in no cell of {name}, and nor is any other row",
                f"If these are codes, map them in the job under [cells.recode.{name}].",
            )
    origin = named.get("hispanic") or table.find(*usual_columns("hispanic"))
    if origin and "race" in cells and "hispanic" not in cells:
        race = reading.variables["race"]
        cells["race"] = apply_hispanic_origin(table, race, cells["race"], origin, codebook)
    leave_out_cellless(table, cells)
    return cells


def _read_answers(table: Table, outcome: Outcome, name: str) -> pd.Series:
    answers = table.parse(outcome.column, fold, blank_ok=True)
    sides = {fold(label): 1.0 for label in outcome.yes} | {fold(label): 0.0 for label in outcome.no}
    given = set(answers.unique())
    for label in (*outcome.yes, *outcome.no):
        if fold(label) not in given:
            key = "survey.outcome" if name == "outcome" else "reference.outcome"
            raise InputError(
                f"{table.name}, column {quote(outcome.column)}: nobody answered {quote(label)}. "
                f"The answers are [{listing(table.text(outcome.column).value_counts().index)}].",
                f"Correct the labels of `{key}`.",
            )
    return answers.map(sides).astype(float)


def _read_turnout(reading: Reading, table: Table, year: int | None) -> pd.Series:
    section = reading.spec.survey
    if section.all_voters:
        reading.notes.append(
            "Every respondent is taken as a voter, so the groups of a district share one turnout."
        )
        return pd.Series(1.0, table.index)
    answers = {fold(section.outcome.column)}
    usual = [name for name in ces.turnout_columns(year) if fold(name) not in answers]
    column = section.turnout or _first_filled(table, usual)
    if column:
        reading.notes.append(f"The survey's turnout is from its column {quote(column)}.")
        return ces.read_turnout(table, column)
    if reading.spec.universe == "voters":
        raise InputError(
            f"{table.name} has no column that says who voted, such as 'vv_turnout'.",
            "Name one in `survey.turnout`; or set `survey.all_voters = true` for a poll of "
            'voters; or set `universe = "adults"`.',
        )
    return pd.Series(np.nan, table.index)


def _read_weights(table: Table, column: str | None) -> pd.Series:
    if column is None:
        return pd.Series(1.0, table.index)
    weights = table.numbers(column, blank_ok=True)
    table.refuse(weights < 0, column, "is negative", "Give a weight of 0 or more.")
    if len(table) and not (weights > 0).any():
        table.fail(table.index[0], column, "is no weight, nor has any row one", "Name another.")
    # Such respondents still inform the models, which use no weights.
    table.count_adjusted(weights.isna(), "blank weight taken as 0")
    return weights.fillna(0.0)


def _account_for_answers(
    reading: Reading, table: Table, survey: pd.DataFrame, name: str, outcome: Outcome
) -> None:
    universe = reading.spec.universe
    used = modelled(survey, name, universe)
    if used.empty:
        who = "voted and" if universe == "voters" else "is in a cell and"
        raise InputError(
            f"{table.name} has no respondent in the job's districts who {who} chose a side in "
            f"{quote(outcome.column)}.",
            "Check the survey's turnout column and the outcome's labels.",
        )
    sides = set(map(fold, (*outcome.yes, *outcome.no)))
    others = table.text(outcome.column).value_counts()
    others = others[[fold(answer) not in sides for answer in others.index]]
    neither = ", ".join(f"{quote(answer)} ({count:,})" for answer, count in others[:8].items())
    reading.notes.append(
        f"{len(used):,} of {len(survey):,} respondents enter the model of {quote(outcome.column)}."
        + (f" Answers on neither side: {neither}." if neither else "")
    )
    counts = used["district"].value_counts(sort=False)
    if name == "outcome" and (counts == 0).any():
        reading.notes.append(
            f"No respondent of {listing(counts.index[counts == 0])} enters it: their estimates "
            "rest on the other districts."
        )
