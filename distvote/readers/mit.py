"""MIT Election Lab's House and Senate returns, from one row per ballot line to one per seat."""

import os
from collections import defaultdict
from dataclasses import dataclass

import pandas as pd

from distvote.errors import InputError
from distvote.readers.candidates import NEITHER, Name, is_nobody, major_party
from distvote.readers.districts import district_columns, parse_state, read_districts
from distvote.readers.seats import Candidate, Race, tabulate_seats
from distvote.readers.spelling import fold, listing
from distvote.readers.states import SENATE_CLASSES, STATES
from distvote.readers.table import Table, read_table

COLUMNS = (
    *("year", "office", "stage", "runoff", "special", "candidate", "party", "party_detailed"),
    *("writein", "candidatevotes", *district_columns("congress")),
)
"""Give these to `read_table` as `optional`."""

_STAGES = (
    dict.fromkeys(["pri", "pre", "primary"], 0)
    | dict.fromkeys(["gen", "general"], 1)
    | dict.fromkeys(["runoff", "gen runoff"], 2)
)
_RUNOFF = _STAGES["runoff"]
_SERIOUS_WRITE_IN = 0.1
"""The share of the vote at which a write-in candidate is a party's candidate."""


@dataclass(frozen=True)
class Returns:
    seats: pd.DataFrame
    """One row per seat and year."""
    notes: list[str]


def read_mit_returns(source: str | os.PathLike[str] | pd.DataFrame) -> pd.DataFrame:
    """One row per seat and year, from MIT Election Lab's candidate-level House or Senate file.

    >>> lines = pd.DataFrame({"year": 2018, "state": "NY", "district": 2,
    ...     "candidate": ["Ann Lee", "Ann Lee", "Bo Ray"], "candidatevotes": [45, 10, 50],
    ...     "party": ["Democrat", "Working Families", "Republican"]})
    >>> read_mit_returns(lines)[["state", "district", "dem_votes", "rep_votes", "winner"]]
      state  district  dem_votes  rep_votes  winner
    0    NY         2       55.0       50.0       1
    """
    return convert_returns(read_table(source, optional=COLUMNS, key="the returns")).seats


def is_candidate_level(table: Table) -> bool:
    return "candidatevotes" in table


def convert_returns(table: Table) -> Returns:
    """Tabulate the seats. What became of the file's rows is left in `table.rows`."""
    for column in ("year", "candidate", "candidatevotes"):
        table.require(column)
    table.leave_out_totals(c for c in ("year", "state", "office", "candidate") if c in table)
    senate = _is_senate(table)
    lines = _read_lines(table, senate)
    lines = _deciding_rounds(table, lines, senate)
    races = _races(table, lines)
    if senate:
        # They change who the incumbent is, but fall outside the seat's six-year cycle.
        table.leave_out(lines["off_cycle"], "special election for the Senate")
    if not len(table):
        raise InputError(f"{table.name} has no regular election.", "Give the file as published.")
    seats = tabulate_seats(races, senate)
    return Returns(seats, _describe(table.name, seats, senate))


def _is_senate(table: Table) -> bool:
    if "office" not in table:
        return bool(table.parse("district", fold, blank_ok=True).eq("statewide").all())
    offices = {"US House": False, "U.S. House": False, "US Senate": True, "U.S. Senate": True}
    senate = table.labels("office", offices, remedy="Give the House file or the Senate file.")
    first = bool(senate.head(1).any())
    table.refuse(senate != first, "office", "is a second office", "Give one chamber.")
    return first


def _read_lines(table: Table, senate: bool) -> pd.DataFrame:
    def flag(column: str) -> pd.Series:
        blank = pd.Series(False, table.index)
        return table.flags(column, blank_ok=True) == 1 if column in table else blank

    year = table.integers("year")
    table.refuse(~year.between(1788, 2200), "year", "is not a year", "Write it in four digits.")
    if senate:
        state = table.parse(table.require("state_po", "state"), parse_state)
        table.leave_out(~state.isin(list(STATES)), "DC or a territory")
        number = pd.Series(0, table.index)
    else:
        labels = read_districts(table, election=year).astype(str)
        state, number = labels.str[:2], labels.str[3:].astype(int)

    party_column = table.require("party", "party_detailed")
    party = table.parse(party_column, major_party, blank_ok=True).fillna(NEITHER).astype(int)
    nobody = table.parse("candidate", is_nobody, blank_ok=True)
    unnamed = nobody.isna() & ((party == NEITHER) | flag("writein"))
    table.leave_out(nobody.eq(True) | unnamed, "blank, void or scattered votes")
    if not len(table):
        raise InputError(f"{table.name} names no candidate.", "Give the file as published.")

    votes = table.numbers("candidatevotes")
    # An unopposed candidate whose votes were not counted is given −1, 0 or 1.
    table.refuse(votes < -1, "candidatevotes", "is negative", "Give a count of 0 or more.")
    stage = pd.Series(1, table.index)
    if "stage" in table:
        stage = table.labels("stage", _STAGES, blank_ok=True).fillna(1).astype(int)
    names = table.parse("candidate", Name.parse, blank_ok=True)
    line = table.parse(party_column, fold, blank_ok=True).fillna("")
    lines = pd.DataFrame(
        {
            "year": year,
            "state": state,
            "district": number,
            "stage": stage.mask(flag("runoff"), _RUNOFF),
            "special": flag("special"),
            "name": names.fillna(line.map(lambda text: Name("", (text,)))),
            "line": line,
            "party": party,
            "write_in": flag("writein"),
            "votes": votes,
        },
        table.index,
    )
    # Georgia's runoffs for 2020 are dated 2021.
    lines["year"] -= (lines["stage"] == _RUNOFF) & (lines["year"] % 2 == 1)
    return lines


def _deciding_rounds(table: Table, lines: pd.DataFrame, senate: bool) -> pd.DataFrame:
    """Keep each seat's last round. A special election counts only where it is the only one."""
    election = [lines["year"], lines["state"], lines["district"]]
    beside_regular = lines["special"] & ~lines["special"].groupby(election).transform("all")
    lines["off_cycle"] = False
    if senate:
        lines["district"] = (lines["year"] - 1976) % 6 // 2 + 1
        is_up = [
            year % 2 == 0 and state in SENATE_CLASSES[number]
            for year, state, number in lines[["year", "state", "district"]].to_numpy()
        ]
        lines["off_cycle"] = beside_regular | ~pd.Series(is_up, lines.index, dtype=bool)

    # A write-in candidate has no party, unless another line or round gives one.
    person = [lines["year"], lines["state"], lines["district"], lines["name"].map(str)]
    by_strength = lines.sort_values(["votes", "party"])["party"].where(lambda p: p != NEITHER)
    lines["party"] = by_strength.groupby(person).transform("last").fillna(NEITHER).astype(int)

    rank = lines["stage"] - 10 * (beside_regular & ~lines["off_cycle"])
    last = rank.groupby([*election, lines["off_cycle"]]).transform("max")
    table.leave_out(rank < last, "a round that did not decide the seat")
    return lines.loc[table.index]


def _races(table: Table, lines: pd.DataFrame) -> list[Race]:
    place = ["year", "state", "district", "off_cycle"]
    major = lines[lines["line"].map(major_party).ne(NEITHER) & ~lines["write_in"]]
    table.refuse(
        major.duplicated([*place, "name", "line", "votes"]),
        "candidate",
        "is listed a second time for the same seat and year",
        "Keep one row for each candidate and ballot line.",
    )
    listed_twice = set(major.index[major.duplicated([*place, "name", "line"])])

    by_seat = defaultdict(list)
    for line in lines.itertuples():
        by_seat[line.year, line.state, line.district, line.off_cycle].append(line)
    races = []
    for (year, state, district, off_cycle), own in by_seat.items():
        by_person = defaultdict(list)
        for line in own:
            by_person[line.name, line.party].append(line)
        total = sum(line.votes for line in own)
        candidates = []
        for (name, party), ballot_lines in by_person.items():
            votes = sum(line.votes for line in ballot_lines)
            token = all(x.write_in for x in ballot_lines) and votes < _SERIOUS_WRITE_IN * total
            candidates.append(Candidate(name, NEITHER if token else party, votes))
        candidates.sort(key=lambda c: (-c.votes, -abs(c.party), c.party, c.name.surname))
        mixed = any(line.Index in listed_twice for line in own)
        races.append(Race(year, state, district, tuple(candidates), off_cycle, mixed))
    return races


def _describe(name: str, seats: pd.DataFrame, senate: bool) -> list[str]:
    unknown = sorted(set(seats["year"][seats["incumbent"].isna()]))
    notes = [
        f"{name} lists candidates: {len(seats):,} races from {seats['year'].min()} to "
        f"{seats['year'].max()}. Incumbents are inferred from earlier winners' names, and are "
        f"unknown in {', '.join(map(str, unknown))}.",
        "Senate seats are numbered by their class."
        if senate
        else "New district lines within a decade are seen only where incumbents changed numbers.",
    ]
    for flag, fault in [
        ("implausible", "Far more votes than in the state's other districts"),
        ("two_rounds", "Two rounds listed as one"),
        ("other_winner", "Won by neither party"),
    ]:
        flagged = seats[seats["flags"].str.contains(flag)]
        if len(flagged):
            places = [f"{s.state}-{s.district:02} in {s.year}" for s in flagged.itertuples()]
            notes.append(f"{fault}, so the share is not used: {listing(places, 6)}.")
    return notes
