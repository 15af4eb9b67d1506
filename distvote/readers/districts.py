"""District labels: one spelling for each district, their order, and the levels above them."""

import re
from collections.abc import Iterable
from typing import Literal

import pandas as pd

from distvote.errors import InputError
from distvote.readers.spelling import fold, listing
from distvote.readers.states import SPELLINGS, STATES
from distvote.readers.table import Table

Geography = Literal["congress", "state-upper", "state-lower", "custom"]

STATE_COLUMNS = ("st", "state_po", "state", "inputstate", "state_fips", "statefp")
_DISTRICT_COLUMNS: dict[Geography, tuple[str, ...]] = {
    "congress": ("cd", "district", "congressional district", "dist", "geoid", "geo_id"),
    "state-upper": ("district", "sldu", "sldust", "senate district", "sd", "geoid", "geo_id"),
    "state-lower": ("district", "sldl", "sldlst", "house district", "hd", "geoid", "geo_id"),
    "custom": ("district",),
}

OUTSIDE = "DC, a territory or no district"
"""The reason under which rows for `1198`, `7298` or `09ZZ` are left out."""
STATEWIDE = "AL"
"""What follows the state in the label of a seat elected at large: `TX-AL`."""

# The states that have had a single seat at some time since 1950.
_EVER_ONE_SEAT = frozenset({"AK", "DE", "HI", "MT", "ND", "NV", "SD", "VT", "WY"})
_MOST_SEATS = 53
_NAMES = "|".join(re.escape(s) for s in sorted(SPELLINGS, key=len)[::-1] if not s.isdigit())
_STATE_FIRST = re.compile(rf"({_NAMES})(?:'s)?(?:(?![^\W\d])|(?=al$))[ ,.:/]*(.*)")
_STATE_LAST = re.compile(rf"(.*)[,;] ({_NAMES})")
_CENSUS_PREFIX = re.compile(r"^[0-9a-z]{7}us(?=[0-9]{2})")
_FILLER = re.compile(
    r"\([0-9]+(?:st|nd|rd|th)?(?: congress)?\)|[()#]|(?<=[0-9])(?:st|nd|rd|th)\b"
    r"|\b(?:congressional|legislative|state|senate|house|assembly|district|dist\.?|[chsal]d)"
    r"(?![a-z])"
)
_AT_LARGE = re.compile(r"0+|al|at ?large|statewide")
_NO_DISTRICT = re.compile(r"zz+|.*not defined")
_REMEDY = "Write districts like TX-28, or give a state column and a district number."


def district_columns(geography: Geography, column: str | None = None) -> tuple[str, ...]:
    """The columns that `read_districts` looks for: give them to `read_table` as `optional`."""
    names = (column,) if column else _DISTRICT_COLUMNS[geography]
    return names if geography == "custom" else (*names, *STATE_COLUMNS)


def usual_district_columns(geography: Geography) -> tuple[str, ...]:
    """The names that a column of districts usually has, best first."""
    return _DISTRICT_COLUMNS[geography]


def find_district_column(table: Table, geography: Geography, column: str | None = None) -> str:
    """The column that the job names, or else the one with a usual name."""
    return table.require(*((column,) if column else _DISTRICT_COLUMNS[geography]))


def read_districts(
    table: Table,
    geography: Geography = "congress",
    column: str | None = None,
    *,
    state: str | None = None,
    blank_ok: bool = False,
    statewide_ok: bool = False,
    election: pd.Series | None = None,
) -> pd.Series:
    """Each row's canonical district label. Totals, DC, territories and `ZZ` rows are left out.

    A bare number takes its state from the table's state column, or else from `state`. With
    `blank_ok`, a blank district is missing in the result. District 0 is `WY-01` in a state with
    one seat; in a state with several it is an error or, with `statewide_ok`, `TX-AL`. If the table
    spans several maps, `election` gives each row's year, and seats are counted within it.
    """
    column = find_district_column(table, geography, column)
    state_column = None if geography == "custom" else table.find(*STATE_COLUMNS)
    table.leave_out_totals([column, state_column] if state_column else [column])
    if geography == "custom":
        return one_spelling(table.parse(column, str, blank_ok=blank_ok))

    states = pd.Series(state and parse_state(state), table.index, dtype=object)
    if state_column:
        given = table.parse(state_column, parse_state, blank_ok=True)
        states = given.where(given.notna(), states)
    pairs = pd.DataFrame({"text": table.text(column), "state": states}).fillna("")
    pair_of_row = pairs.groupby(["text", "state"], sort=False).ngroup().to_numpy()
    parsed: list[str | None] = []
    for row, text, code in pairs.drop_duplicates().itertuples():
        try:
            if text:
                parsed.append(parse_district(text, geography, code or None) or OUTSIDE)
            elif code and code not in STATES:
                parsed.append(OUTSIDE)
            elif blank_ok:
                parsed.append(None)
            else:
                raise InputError("is not a district", "Fill it in, or remove the row.")
        except InputError as error:
            table.fail(row, column, error.fault, error.remedy)
    labels = pd.Series(parsed, dtype=object).take(pair_of_row).set_axis(table.index)
    table.leave_out(labels == OUTSIDE, OUTSIDE)
    labels = labels.loc[table.index]
    if geography == "congress":
        labels = _number_single_seats(labels, election)
    if not statewide_ok:
        table.refuse(
            labels.isin([f"{code}-{STATEWIDE}" for code in STATES]),
            column,
            "means a seat at large, in a state that has several districts",
            "Give the district's number, or remove the row if it is the whole state's.",
        )
    return labels


def parse_state(text: str) -> str:
    """The postal code for a state's code, name or FIPS code."""
    if fold(text) not in SPELLINGS:
        raise InputError("is not a state", "Give a postal code, a full name or a FIPS code.")
    return SPELLINGS[fold(text)]


def parse_district(
    text: str, geography: Geography = "congress", state: str | None = None
) -> str | None:
    """The label of a legislative district, or None for DC, a territory or no district.

    A seat at large is `WY-AL` here: only a whole table shows whether the state has others.

    >>> [parse_district(text) for text in ("tx28", "601", "Ohio's 3rd district", "1198")]
    ['TX-28', 'CA-01', 'OH-03', None]
    >>> parse_district("7a", "state-lower", "MN")
    'MN-07A'
    """
    if len(text) > 200:
        raise InputError("is not a district", _REMEDY)
    own_state, rest = _split_state(fold(text), geography, state)
    if own_state and state and own_state != state:
        raise InputError(
            f"is in {own_state}, but the row's state is {state}", "Correct one or the other."
        )
    state = own_state or state
    if state is None:
        raise InputError("names no state", f'{_REMEDY} For other areas, set geography = "custom".')
    rest = " ".join(_FILLER.sub(" ", rest).split())
    if state not in STATES or _NO_DISTRICT.fullmatch(rest):
        return None
    if _AT_LARGE.fullmatch(rest) or (not rest and geography == "congress"):
        return f"{state}-{STATEWIDE}"
    numbered = re.fullmatch(r"0*([0-9]{1,3}) ?([a-z]?)", rest)
    if geography == "congress":
        if not numbered or numbered[2] or int(numbered[1]) > _MOST_SEATS:
            raise InputError(
                "is not a congressional district", f"{_REMEDY} For other seats, set `geography`."
            )
    elif not numbered:
        if not re.search("[a-z]", rest):
            raise InputError("is not a legislative district", _REMEDY)
        # Some states name their districts: Belknap 1, First Essex.
        return f"{state}-{re.sub(r'(?<![0-9])0+(?=[0-9])', '', rest).title()}"
    return f"{state}-{int(numbered[1]):02}{numbered[2].upper()}"


def _split_state(text: str, geography: Geography, state: str | None) -> tuple[str | None, str]:
    """The state that a label itself names, if any, and the rest of the label."""
    text = _CENSUS_PREFIX.sub("", text)
    # A Census GEOID, which a spreadsheet may have robbed of its leading zero.
    digits = 2 if geography == "congress" else 3
    geoid = re.fullmatch(rf"([0-9]{{1,2}}) ?([0-9][0-9a-z]{{{digits - 1}}}|z{{{digits}}})", text)
    if geoid and geoid[1] in SPELLINGS and not re.search("st|nd|rd|th", geoid[2]):
        return SPELLINGS[geoid[1]], geoid[2]
    if match := _STATE_LAST.fullmatch(text):
        return SPELLINGS[match[2]], match[1]
    if match := _STATE_FIRST.fullmatch(text):
        named = SPELLINGS[match[1]]
        # Beside a state, AL is "at large", SD 4 a senate district and Washington 2 a county's.
        is_word = (text == "al") if geography == "congress" else named == "SD" or len(match[1]) > 2
        if not (state and named != state and is_word):
            return named, match[2]
    return None, text


def _number_single_seats(labels: pd.Series, election: pd.Series | None) -> pd.Series:
    """Turn `WY-AL` into `WY-01` wherever the state has no second district."""
    years = pd.Series(0, labels.index) if election is None else election.loc[labels.index]
    distinct = set(labels.dropna().unique())
    for code in _EVER_ONE_SEAT:
        at_large, first = f"{code}-{STATEWIDE}", f"{code}-01"
        if at_large in distinct:
            others = [d for d in distinct - {at_large, first} if d.startswith(code)]
            several = years.isin(years[labels.isin(others)])
            labels = labels.mask((labels == at_large) & ~several, first)
    return labels


def election_year(congress: int) -> int:
    """The year in which a Congress was elected.

    >>> election_year(115)
    2016
    """
    return 1786 + 2 * congress


def natural_key(label: str) -> tuple[str | tuple[int, str], ...]:
    """Sorts `MI-99` before `MI-100`, and is the same for `Ward 07` and `ward 7`."""
    parts = re.split(r"([0-9]+)", fold(label))
    return tuple(
        (len(part.lstrip("0")), part.lstrip("0")) if position % 2 else part.strip()
        for position, part in enumerate(parts)
    )


def sort_districts(labels: Iterable[str]) -> list[str]:
    """The distinct labels, in natural order."""
    return sorted(set(labels), key=lambda label: (natural_key(label), label))


def one_spelling(labels: pd.Series) -> pd.Series:
    """Give labels that differ only in case or spacing their commonest spelling."""
    counts = labels.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    chosen: dict[str, str] = {}
    spelling = {label: chosen.setdefault(fold(label), label) for label in counts.index}
    return labels.map(spelling).astype(object)


def district_levels(labels: Iterable[str]) -> pd.DataFrame:
    """`state`, `division` and `region` of legislative districts, in natural order.

    >>> district_levels(["TX-28"]).loc["TX-28"].tolist()
    ['TX', 'West South Central', 'South']
    """
    ordered = sort_districts(labels)
    states = [STATES[label[:2]] for label in ordered]
    return pd.DataFrame(
        [(state.code, state.division, state.region) for state in states],
        index=pd.Index(ordered, name="district"),
        columns=["state", "division", "region"],
    )


def keep_known_districts(
    table: Table, labels: pd.Series, known: Iterable[str], geography: Geography, column: str
) -> pd.Series:
    """Leave out rows for districts that are not `known`, and return the others' labels.

    An unknown district in a known state is an error, since it suggests another map.
    """
    known = list(known)
    strangers = set(labels.dropna().unique()) - set(known)
    if geography == "custom":
        keys = [natural_key(label) for label in known]
        by_key = dict(zip(keys, known, strict=True)) if len(set(keys)) == len(keys) else {}
        by_fold = {fold(label): label for label in known}
        matches = {s: by_fold.get(fold(s)) or by_key.get(natural_key(s)) for s in strangers}
        strangers = {label for label, match in matches.items() if match is None}
        labels = labels.map(lambda label: matches.get(label) or label).astype(object)
    else:
        states = {label[:2] for label in known}
        if misfits := sort_districts(label for label in strangers if label[:2] in states):
            siblings = [label for label in known if label[:2] == misfits[0][:2]]
            table.fail(
                (labels == misfits[0]).idxmax(),
                column,
                f"is not in the population table, which has {listing(siblings, 3)} in that state",
                "Use files that are all drawn on the same district map.",
            )
    table.leave_out(labels.isin(strangers), "district not in the population table")
    return labels.loc[table.index]
