"""From the ACS's numbered lines to population tables in which everyone is counted once."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

_SEXES = ("Male", "Female")
# By age: the male lines of B01001, and the male line of its tables by race.
_AGES = {
    "18-19": ([7], 7),
    "20-24": ([8, 9, 10], 8),
    "25-29": ([11], 9),
    "30-34": ([12], 10),
    "35-44": ([13, 14], 11),
    "45-54": ([15, 16], 12),
    "55-64": ([17, 18, 19], 13),
    "65-74": ([20, 21, 22], 14),
    "75-84": ([23, 24], 15),
    "85+": ([25], 16),
}
_FEMALE_OFFSET = {"B01001": 24, "B01001 by race": 15, "B15001": 41}
_EDUCATION_AGES = {"18-24": 4, "25-34": 12, "35-44": 20, "45-64": 28, "65+": 36}
_EDUCATION = {
    "No HS": [0, 1],
    "High school graduate": [2],
    "Some college": [3],
    "2-year": [4],
    "4-year": [5],
    "Post-graduate": [6],
}
_ADULT_CITIZENS = [9, 11, 20, 22]
"""The lines of B05003 for native and naturalized men and women."""
_WHITE_NOT_HISPANIC, _HISPANIC = "H", "I"
# The tables of these races include their Hispanic members. B03002 has those who are not, and are.
_OVERLAPPING = {"Black": ("B", 4, 14), "Asian": ("D", 6, 16)}

Estimates = Callable[[str], pd.Series]
"""A variable's estimate in each district."""


def variables_needed() -> list[str]:
    """Found by building the tables, so that the list cannot fall out of step with them."""
    needed = set()

    def record(variable: str) -> pd.Series:
        needed.add(variable)
        return pd.Series([0.0])

    build_tables(record)
    return sorted(needed)


def build_tables(estimates: Estimates) -> dict[str, pd.DataFrame]:
    """Adults by age, sex and race; by age, sex and education; and adult citizens by race."""
    race, education = {}, {}
    for female, sex in enumerate(_SEXES):
        for age, (lines, line_by_race) in _AGES.items():
            everyone = _sum(estimates, "B01001", lines, female * _FEMALE_OFFSET["B01001"])
            line = line_by_race + female * _FEMALE_OFFSET["B01001 by race"]
            for label, people in _by_race(estimates, everyone, "B01001", [line]).items():
                race[age, sex, label] = people
        for age, first in _EDUCATION_AGES.items():
            for level, lines in _EDUCATION.items():
                offset = first + female * _FEMALE_OFFSET["B15001"]
                education[age, sex, level] = _sum(estimates, "B15001", lines, offset)
    everyone = _sum(estimates, "B05003", _ADULT_CITIZENS)
    citizens = _by_race(estimates, everyone, "B05003", _ADULT_CITIZENS)
    return {
        "race": _long(race, ["age", "sex", "race"]),
        "education": _long(education, ["age", "sex", "educ"]),
        "citizens": _long(citizens, ["race"]),
    }


def _sum(estimates: Estimates, table: str, lines: Iterable[int], offset: int = 0) -> pd.Series:
    return sum(estimates(f"{table}_{line + offset:03}E") for line in lines)


def _by_race(
    estimates: Estimates, everyone: pd.Series, table: str, lines: list[int]
) -> dict[str, pd.Series]:
    """Five groups that sum to `everyone`.

    White and Hispanic are as published. Black and Asian lose the share of that race in the
    district who are Hispanic, and shrink together if they exceed the rest. Other is what is left.
    """
    white, hispanic = (
        _sum(estimates, table + letter, lines) for letter in (_WHITE_NOT_HISPANIC, _HISPANIC)
    )
    rest = (everyone - white - hispanic).clip(lower=0)
    alone = {}
    for label, (letter, *origins) in _OVERLAPPING.items():
        not_hispanic, also_hispanic = (_sum(estimates, "B03002", [line]) for line in origins)
        share = (not_hispanic / (not_hispanic + also_hispanic)).fillna(1.0)
        alone[label] = share * _sum(estimates, table + letter, lines)
    fit = (rest / (alone["Black"] + alone["Asian"])).fillna(1.0).clip(upper=1)
    black = (alone["Black"] * fit).round()
    asian = np.minimum((alone["Asian"] * fit).round(), rest - black)
    other = rest - black - asian
    return {"White": white, "Black": black, "Hispanic": hispanic, "Asian": asian, "Other": other}


def _long(cells: dict, names: list[str]) -> pd.DataFrame:
    counts = pd.concat(cells, names=[*names, "district"]).rename("count").reset_index()
    return counts[["district", *names, "count"]].sort_values("district", kind="stable")
