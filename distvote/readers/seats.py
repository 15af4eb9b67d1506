"""From the candidates in each race to its two-party share, incumbent and winner."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from distvote.readers.candidates import DEMOCRATIC, NEITHER, REPUBLICAN, Name

_IMPLAUSIBLE = 3.0
"""How many times the votes of the state's next largest district are too many."""


@dataclass(frozen=True)
class Candidate:
    name: Name
    party: int
    votes: float
    """On all ballot lines."""


@dataclass(frozen=True)
class Race:
    year: int
    state: str
    district: int
    candidates: tuple[Candidate, ...]
    """The winner first."""
    off_cycle: bool
    """A special election that only tells who holds a seat."""
    two_rounds: bool
    """The file runs two rounds together, so its votes are those of neither."""

    @property
    def winner(self) -> Candidate:
        return self.candidates[0]

    @property
    def votes(self) -> float:
        return sum(candidate.votes for candidate in self.candidates)


def tabulate_seats(races: Sequence[Race], senate: bool) -> pd.DataFrame:
    """One row per regular race, sorted by year, state and district. Parties are 1, −1 or 0."""
    delegations: dict[tuple[str, int], list[Race]] = defaultdict(list)
    for race in sorted(races, key=lambda race: (race.year, race.state, race.district)):
        delegations[race.state, race.year].append(race)
    term = 6 if senate else 2
    rows = []
    for (state, year), delegation in delegations.items():
        earlier = [r for y in range(year - term, year) for r in delegations.get((state, y), [])]
        regular = [race for race in delegation if not race.off_cycle]
        incumbents = [_incumbents(race, earlier) for race in regular]
        moved = [
            bool(found) and all(won.district != race.district for _, won in found)
            for race, found in zip(regular, incumbents, strict=True)
        ]
        several = len(regular) > 1 or len(earlier) > 1
        # One member may simply have moved house. Two have been given a new map.
        new_map = several and (year % 10 == 2 or sum(moved) > 1)
        for race, found in zip(regular, incumbents, strict=True):
            others = [other.votes for other in regular if other is not race]
            row = _result(race, race.votes > _IMPLAUSIBLE * max(others, default=0) > 1e5)
            row |= _succession(race, found, earlier, term, new_map and not senate)
            rows.append(row)
    return pd.DataFrame(rows)


def _result(race: Race, implausible: bool) -> dict[str, Any]:
    winner, parties = race.winner, [candidate.party for candidate in race.candidates]
    counted = winner.votes > 1
    dem, rep = (
        next((c.votes for c in race.candidates if c.party == party), 0.0)
        for party in (DEMOCRATIC, REPUBLICAN)
    )
    same_party = winner.party != NEITHER and parties[:2] == [winner.party] * 2
    faults = {
        "other_winner": winner.party == NEITHER,
        "implausible": implausible,
        "two_rounds": race.two_rounds,
    }
    opposed = dem > 0 and rep > 0 if counted else -winner.party in parties
    usable = counted and not any(faults.values())
    contested = usable and opposed and not same_party
    several = max(parties.count(DEMOCRATIC), parties.count(REPUBLICAN)) > 1
    flags = faults | {"same_party": same_party, "multi_candidate": contested and several}
    return {
        "year": race.year,
        "state": race.state,
        "district": race.district,
        "dem_votes": dem if usable else math.nan,
        "rep_votes": rep if usable else math.nan,
        "dem_share": dem / (dem + rep) if contested else math.nan,
        "uncontested": winner.party if same_party or not opposed else NEITHER,
        "winner": winner.party,
        "same_party": int(same_party),
        "flags": ";".join(flag for flag, raised in flags.items() if raised),
    }


def _incumbents(race: Race, earlier: Sequence[Race]) -> list[tuple[Candidate, Race]]:
    """The candidates who won one of the state's `earlier` races, each with that race.

    Within a seat and a party the surname is enough, since Robert may return as Bob. Across
    seats, which a new map renumbers, or across parties, a given name must agree too.
    """
    return [
        (candidate, won)
        for candidate in race.candidates
        for won in earlier
        if candidate.name.same_family(won.winner.name)
        and (won.district == race.district)
        + (won.winner.party == candidate.party)
        + candidate.name.same_given(won.winner.name)
        >= 2
    ]


def _succession(
    race: Race,
    incumbents: Sequence[tuple[Candidate, Race]],
    earlier: Sequence[Race],
    term: int,
    redrawn: bool,
) -> dict[str, Any]:
    previous = [won for won in earlier if won.year == race.year - term and not won.off_cycle]
    if not previous:
        return {"incumbent": math.nan, "seat_party": math.nan, "redrawn": int(redrawn)}
    parties = {candidate.party for candidate, _ in incumbents} - {NEITHER}
    incumbent = parties.pop() if len(parties) == 1 else NEITHER
    # Under a new map, an open seat's number does not say who held it.
    held = [won.winner.party for won in previous if won.district == race.district and not redrawn]
    return {
        "incumbent": incumbent,
        "seat_party": incumbent or next(iter(held), NEITHER),
        "redrawn": int(redrawn),
    }
