"""The layouts of the Cooperative Election Study, and turnout as surveys record it.

The cumulative file labels its values and needs only its column names known. A yearly file names
its columns after the year and the Congress, and its CSV edition holds bare codes.
"""

import re

import pandas as pd

from distvote.errors import InputError
from distvote.readers.categories import is_no_answer
from distvote.readers.spelling import fold
from distvote.readers.table import TRUTH, Table


def _numbered(*labels: str) -> dict[str, str]:
    return {str(code): label for code, label in enumerate(labels, start=1)}


_NO_ANSWER = {"8": "skipped", "9": "not asked"}
YEARLY_CODEBOOK = {
    "race": _numbered(
        "White", "Black", "Hispanic", "Asian", "Native American", "Mixed", "Other", "Middle Eastern"
    )
    | {"98": "skipped", "99": "not asked"},
    "hispanic": _numbered("Yes", "No") | _NO_ANSWER,
    "educ": _numbered(
        "No HS", "High school graduate", "Some college", "2-year", "4-year", "Post-grad"
    )
    | _NO_ANSWER,
    "gender": _numbered("Male", "Female") | _NO_ANSWER,
    "gender4": _numbered("Man", "Woman", "Non-binary", "Other") | _NO_ANSWER,
}

_YEARS = range(2012, 2042, 2)
_YEARLY_TURNOUT = {
    year: (f"TS_g{year}", f"CL_{year}gvm", f"CL_E{year}GVM", f"e{year}gvm", f"e{year}g")
    for year in _YEARS
}
YEARLY_COLUMNS = (
    "inputstate",
    "cdid",
    *(f"cdid{congress}" for congress in range(112, 128)),
    *(column for columns in _YEARLY_TURNOUT.values() for column in columns),
)
TURNOUT_COLUMNS = ("vv_turnout", "vv_turnout_gvm", "voted", "turnout")

_TURNOUT = TRUTH | {
    "voted": 1.0,
    "voter": 1.0,
    "no record of voting": 0.0,
    "no record": 0.0,
    "did not vote": 0.0,
    "didn't vote": 0.0,
    "nonvoter": 0.0,
    "non voter": 0.0,
    "no voter file": float("nan"),
}
_NO_VOTE_ON_FILE = re.compile(r"7|0|.*(did not|didn't|no ?vote|no record|not matched|unmatched).*")
_METHOD_OF_VOTING = re.compile(r"[1-6]|.*(absentee|early|mail|poll|provisional|unknown|voted).*")


def is_yearly(table: Table) -> bool:
    return "inputstate" in table and any(fold(name).startswith("cdid") for name in table.columns)


def district_columns(table: Table, year: int | None) -> tuple[str, ...]:
    """The columns of the district in which respondents voted, best first.

    After a redistricting that is not the district of their sitting member, which the cumulative
    file calls `cd`. The Congress elected in 2016 was the 115th.
    """
    if not is_yearly(table):
        return ("cd_up",)
    if year is None:
        raise InputError(
            f"{table.name} is a yearly CES file, and the job has no year.", "Set `year` in the job."
        )
    # No lines changed in 2014, whose file has the sitting member's district alone.
    return (f"cdid{(year - 1786) // 2}", *["cdid"] * (year == 2014))


def turnout_columns(year: int | None) -> tuple[str, ...]:
    return (*TURNOUT_COLUMNS, *_YEARLY_TURNOUT.get(year or 0, ()))


def read_turnout(table: Table, column: str) -> pd.Series:
    """1.0 for a voter, 0.0 for a non-voter and NaN where it is not known."""
    if not any(fold(column) in map(fold, names) for names in _YEARLY_TURNOUT.values()):
        return table.parse(column, _voted, blank_ok=True).astype(float)
    # These hold the method of voting. Every respondent was looked up, so a blank is no record.
    return table.parse(column, _has_method, blank_ok=True).astype(float).fillna(0.0)


def _voted(text: str) -> float:
    if fold(text) not in _TURNOUT and not is_no_answer(text):
        raise InputError(
            "does not say whether the respondent voted",
            "Write 1 or Voted, 0 or No Record of Voting, and leave it blank if unknown.",
        )
    return _TURNOUT.get(fold(text), float("nan"))


def _has_method(text: str) -> float:
    if _NO_VOTE_ON_FILE.fullmatch(fold(text)) or is_no_answer(text):
        return 0.0
    if _METHOD_OF_VOTING.fullmatch(fold(text)):
        return 1.0
    raise InputError(
        "is not a method of voting", "Add a column of 1 and 0, and name it in `survey.turnout`."
    )
