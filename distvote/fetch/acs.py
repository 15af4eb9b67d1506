"""American Community Survey tables by district, from the Census Bureau's API."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from distvote.errors import InputError, RunError
from distvote.fetch.acs_tables import build_tables, variables_needed
from distvote.fetch.download import Downloads, Refusal
from distvote.fetch.saving import Folder, reporting_disk_errors, save
from distvote.readers.districts import election_year, parse_state, read_districts
from distvote.readers.states import STATES
from distvote.readers.table import read_table
from distvote.runner.progress import say

SERVER = "https://api.census.gov"
KEY_VARIABLE = "CENSUS_API_KEY"
_KEY_REMEDY = (
    f"Get a free key at https://api.census.gov/data/key_signup.html, activate it, and set "
    f"{KEY_VARIABLE} to it."
)
_VARIABLES_PER_CALL = 50
_GEOGRAPHIES = {
    "congress": "congressional district",
    "state-upper": "state legislative district (upper chamber)",
    "state-lower": "state legislative district (lower chamber)",
}


@reporting_disk_errors()
def fetch_acs(
    year: int,
    output: Folder = ".",
    *,
    geography: Any = "congress",
    states: Sequence[str] = (),
    span: int = 5,
    refresh: bool = False,
    overwrite: bool = False,
    server: str | None = None,
) -> list[Path]:
    """Save the tables of race, education and citizens, from the `span` years that end in `year`.

    They are a vote-by-race job's `population.joint`, `margins` and `citizens`. The API key is
    taken from the environment variable `CENSUS_API_KEY`.
    """
    codes = sorted({_state(state) for state in ([states] if isinstance(states, str) else states)})
    _check_request(geography, codes, span)
    url = f"{(server or SERVER).rstrip('/')}/data/{year}/acs/acs{span}"
    downloads, survey = Downloads(refresh), f"the {span}-year ACS of {year}"
    try:
        answer = pd.concat(_ask(downloads, url, geography, code) for code in codes or [""])
    except Refusal as refusal:
        raise _explain(refusal, survey) from None

    estimates = _clean(answer, geography, survey)
    tables = build_tables(estimates.__getitem__)
    say(f"{len(estimates):,} districts, from {survey}.")
    if congresses := set(re.findall(r"\((\d+)\w\w Congress\)", " ".join(answer["NAME"]))):
        # The job's reader compares this with its year.
        congress = int(max(congresses))
        tables = {name: table.assign(congress=congress) for name, table in tables.items()}
        say(f"They are the districts of the election of {election_year(congress)}.")
    parts = [f"acs{span}", str(year), *[geography] * (geography != "congress"), *codes]
    stem = "_".join(parts).lower()
    return save({f"{stem}_{name}.csv": table for name, table in tables.items()}, output, overwrite)


def _state(text: str) -> str:
    try:
        if (code := parse_state(text)) not in STATES:
            raise InputError("has no voting districts", "Give one of the fifty states.")
    except InputError as error:
        raise InputError(f"--state {text} {error.fault}.", error.remedy) from None
    return code


def _check_request(geography: str, states: Sequence[str], span: int) -> None:
    if geography not in _GEOGRAPHIES:
        raise InputError(f"Unknown geography: {geography!r}.", f"Use {', '.join(_GEOGRAPHIES)}.")
    if span not in (1, 5):
        raise InputError(f"There is no {span}-year ACS.", "Give --span 1 or 5.")
    if geography != "congress" and (not states or span == 1):
        raise InputError(
            "State legislative districts come by state, from the 5-year ACS.",
            "Give --state, and no --span.",
        )


def _key() -> dict[str, str]:
    if not (key := os.environ.get(KEY_VARIABLE, "").strip()):
        raise InputError("The Census API needs a key.", _KEY_REMEDY)
    return {"key": key}


def _ask(downloads: Downloads, url: str, geography: str, state: str) -> pd.DataFrame:
    """Every needed variable as text, with each district's `state`, `code` and `NAME`."""
    area, variables = _GEOGRAPHIES[geography], ["NAME", *variables_needed()]
    where = {"for": f"{area}:*"} | ({"in": f"state:{STATES[state].fips:02}"} if state else {})
    starts = range(0, len(variables), _VARIABLES_PER_CALL)
    parts = []
    for number, start in enumerate(starts, start=1):
        asked = variables[start : start + _VARIABLES_PER_CALL]

        def parse(rows: Any, asked: list[str] = asked) -> pd.DataFrame:
            frame = pd.DataFrame(rows[1:], columns=rows[0])
            return frame.set_index(["state", area])[asked]

        parts.append(downloads.json(url, {"get": ",".join(asked), **where}, parse, _key))
        say(f"{state or 'United States'}: part {number} of {len(starts)}")
    return (
        pd.concat(parts, axis="columns").rename_axis(["state", "code"]).sort_index().reset_index()
    )


def _explain(refusal: Refusal, survey: str) -> Exception:
    # A bad key is redirected to a web page, with the status of success.
    if refusal.status == 200 and re.search("(invalid|missing) key", refusal.text, re.I):
        return InputError(f"The Census API does not accept the key in {KEY_VARIABLE}.", _KEY_REMEDY)
    if refusal.status in (204, 404):
        return InputError(
            f"The Census API does not have {survey} for these districts.",
            "Check the year, the state and the chamber. There is no 1-year ACS of 2020.",
        )
    return RunError(refusal.fault, refusal.remedy)


def _clean(answer: pd.DataFrame, geography: Any, survey: str) -> pd.DataFrame:
    """The estimates as numbers, by district label, without DC, territories and open water."""
    # Districts that are known by a letter or a name have a code that says little.
    numbered = answer["code"].str.fullmatch(r"[0-9]+|0*[1-9][0-9]*[A-Z]|Z+")
    places = answer[["state"]].assign(district=answer["code"].where(numbered, answer["NAME"]))
    labels = read_districts(read_table(places, every_column=True, key=survey), geography)
    estimates = answer.iloc[labels.index - 1].set_axis(labels.to_numpy())[variables_needed()]
    numbers = estimates.apply(pd.to_numeric, errors="coerce").astype(float)
    if not (known := numbers >= 0).all(axis=None):
        variable = known.all().idxmin()
        district = known[variable].idxmin()
        value = estimates[variable][district]
        raise InputError(
            f"{district} has no estimate of {variable} in {survey}: it is "
            f"{'blank' if pd.isna(value) else value}.",
            "Use the 5-year ACS, which withholds no small groups.",
        )
    return numbers
