"""Finding a cell variable's column in a table, and reading each row's cell from it."""

from collections.abc import Mapping

import pandas as pd

from distvote.errors import InputError
from distvote.readers.categories import LEFT_OUT, Variable, category, is_no_answer
from distvote.readers.spelling import fold
from distvote.readers.table import TRUTH, Table

BIRTH_YEAR_COLUMNS = ("birthyr", "birth year", "birthyear", "year of birth")
_COLUMNS = {
    "race": ("race", "race ethnicity", "race/ethnicity", "race eth", "ethnicity"),
    "educ": ("educ", "education", "edu"),
    "age": ("age", "age group", "age band", *BIRTH_YEAR_COLUMNS),
    "sex": ("sex", "female", "gender", "gender4", "male"),
    "hispanic": ("hispanic", "hispanic origin", "hisp", "latino"),
}
_HISPANIC_ORIGIN = {text: bool(truth) for text, truth in TRUTH.items()} | {
    fold(text): not text.startswith("no")
    for name in ("hispanic", "hispanic or latino", "latino")
    for text in (name, f"not {name}", f"non {name}")
}

Codebook = Mapping[str, Mapping[str, str]]
"""For a file that holds bare numbers: each one's label, by folded column name."""


def usual_columns(name: str) -> tuple[str, ...]:
    """The columns in which a variable, or `hispanic`, is looked for, best first."""
    return _COLUMNS.get(name, (name,))


def read_cells(
    table: Table,
    variable: Variable,
    column: str,
    *,
    year: int | None = None,
    codebook: Codebook | None = None,
    blank_ok: bool = False,
    whole: bool = False,
    all_as: str | None = None,
) -> pd.Series:
    """Each row's label of `variable`: `LEFT_OUT` if no cell holds it, and missing if blank.

    With `all_as`, a label such as `All races` is read as that.
    """
    codes = (codebook or {}).get(fold(column), {})
    if variable.name == "sex" and fold(column) in ("female", "male"):
        sexes = ["Male", "Female"] if fold(column) == "female" else ["Female", "Male"]
        codes = {text: sexes[int(truth)] for text, truth in TRUTH.items()}
    recoded = set(map(fold, variable.recode))

    def cell(text: str) -> str:
        if fold(text) in recoded:
            return variable.cell(text)
        if all_as and variable.means_all(text):
            return all_as
        if variable.name == "age" and len(text) == 4 and text.isascii() and text.isdigit():
            text = _age_in(year, int(text))
        return variable.cell(codes.get(fold(text), text), whole)

    return table.parse(column, cell, blank_ok=blank_ok)


def _age_in(year: int | None, born: int) -> str:
    if year is None:
        raise InputError("is a year of birth, and the job has no year", "Set `year` in the job.")
    if not 0 <= year - born <= 125:
        raise InputError(f"is not a possible year of birth in {year}", "Correct it, or blank it.")
    return str(year - born)


def apply_hispanic_origin(
    table: Table, race: Variable, cells: pd.Series, column: str, codebook: Codebook | None = None
) -> pd.Series:
    """Make everyone of Hispanic origin Hispanic, whatever their race. A blank changes nothing."""
    label = next((x for x in race.labels if category("race", x) == "Hispanic"), None)
    if label is None:
        return cells
    codes = (codebook or {}).get(fold(column), {})

    def is_hispanic(text: str) -> bool:
        answer = fold(codes.get(text, text))
        if answer not in _HISPANIC_ORIGIN and not is_no_answer(answer):
            raise InputError("is neither yes nor no", "Write Hispanic origin as Yes/No or 1/0.")
        return _HISPANIC_ORIGIN.get(answer, False)

    hispanic = table.parse(column, is_hispanic, blank_ok=True).eq(True)
    cells = cells.loc[table.index]
    table.count_adjusted(hispanic & (cells != label), "Hispanic by origin")
    return cells.mask(hispanic, label)


def leave_out_cellless(table: Table, cells: Mapping[str, pd.Series]) -> None:
    """Leave out the rows that have a blank, or a label that no cell holds, in any variable."""
    for name, labels in cells.items():
        table.leave_out(labels.isna(), f"{name} is blank")
        table.leave_out(labels == LEFT_OUT, f"{name} is in no cell")
