"""Precinct counts, reconciled so that groups and choices both add up to the same people."""

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError

OTHER = "other"
"""The group of people who are in no listed group."""
NONE = "none"
"""The choice of people who made no listed choice."""
WHOLE = "all"
"""The district of precincts that are given without one."""
MAX_GROUPS = 12
MAX_CHOICES = 40


def tabulate_precincts(
    groups: pd.DataFrame,
    choices: pd.DataFrame,
    total: pd.Series | None = None,
    district: pd.Series | None = None,
) -> xr.Dataset:
    """One contest's `people` by precinct and group, and whole `votes` by precinct and choice.

    Each argument has one row per precinct, and the index labels them. `total` defaults to the sum
    of the groups. The attributes `adjusted` and `left_out` count the rows that each rule touched.

    >>> groups = pd.DataFrame({"Latino": [100, 10]})
    >>> choices = pd.DataFrame({"D": [30, 45.4], "R": [20, 39.6]})
    >>> precincts = tabulate_precincts(groups, choices, total=pd.Series([100, 200]))
    >>> precincts.votes.to_pandas()  # doctest: +NORMALIZE_WHITESPACE
    choice     D   R  none
    precinct
    0         30  20    50
    1         45  40   115
    """
    total = groups.sum(axis=1) if total is None else total
    _check(groups, choices, total, district)
    people, size = groups.to_numpy(float), total.to_numpy(float)
    cast = choices.to_numpy(float)
    votes = largest_remainder(cast)

    unlisted = size - people.sum(axis=1)
    people = np.column_stack([people, np.where(unlisted >= 0.5, unlisted, 0)])
    counted, voters = people.sum(axis=1), votes.sum(axis=1)
    whole = np.maximum(np.rint(size).astype(np.int64), voters)
    kept = (counted > 0) & (whole > 0)
    if not (kept & (voters > 0)).any():
        raise InputError("No precinct has both people and votes.", "Check the columns' names.")
    people *= (whole / np.where(kept, counted, 1))[:, None]
    votes = np.column_stack([votes, whole - voters])

    other = next((name for name in groups.columns if is_called(name, OTHER)), OTHER)
    people_table = _with_remainder(people[kept], list(groups.columns), other)
    names = [NONE if is_called(name, NONE) else name for name in choices.columns]
    votes_table = _with_remainder(votes[kept], names, NONE)
    districts = np.full(len(kept), WHOLE, object) if district is None else district.to_numpy(object)
    return xr.Dataset(
        {
            "people": (("precinct", "group"), people_table.to_numpy()),
            "votes": (("precinct", "choice"), votes_table.to_numpy()),
        },
        {
            "precinct": groups.index.to_numpy()[kept],
            "district": ("precinct", districts[kept]),
            "group": list(people_table.columns),
            "choice": list(votes_table.columns),
        },
        {
            "adjusted": _tally(
                {
                    "fractional votes rounded": kept & (cast != votes[:, :-1]).any(axis=1),
                    "more votes than people, who were scaled up": kept & (voters > np.rint(size)),
                    "groups just above the total, scaled down": kept & (unlisted < -1e-6),
                    f"people in no listed group, counted as {other}": kept & (people[:, -1] > 0),
                    f"people with no listed choice, counted as {NONE}": kept & (whole > voters),
                }
            ),
            "left_out": _tally(
                {
                    "empty precinct": ~kept & (voters == 0),
                    "votes but no people": ~kept & (voters > 0),
                }
            ),
        },
    )


def largest_remainder(votes: np.ndarray) -> np.ndarray:
    """Whole numbers that keep each row's rounded sum.

    >>> largest_remainder(np.array([[1.4, 2.3, 3.3]]))
    array([[2, 2, 3]])
    """
    floors = np.floor(votes)
    spare = np.rint(votes.sum(axis=1)) - floors.sum(axis=1)
    ranks = np.argsort(np.argsort(floors - votes, axis=1, kind="stable"), axis=1)
    return (floors + (ranks < spare[:, None])).astype(np.int64)


def among_voters(share: xr.DataArray) -> xr.DataArray:
    """Shares of all people, as shares of those who made a listed choice."""
    chosen = share.where(share.choice != NONE)
    voting = chosen.sum("choice")
    return chosen / voting.where(voting > 0)


def is_called(label: object, remainder: str) -> bool:
    return str(label).strip().casefold() == remainder


def _with_remainder(counts: np.ndarray, labels: list[str], remainder: str) -> pd.DataFrame:
    """Label the last column, which joins a listed one of its name and is dropped if empty."""
    table = pd.DataFrame(counts[:, :-1], columns=labels)
    if counts[:, -1].any():
        table[remainder] = table.get(remainder, 0) + counts[:, -1]
    return table


def _tally(rules: dict[str, np.ndarray]) -> dict[str, int]:
    return {rule: int(rows.sum()) for rule, rows in rules.items() if rows.any()}


def _check(
    groups: pd.DataFrame, choices: pd.DataFrame, total: pd.Series, district: pd.Series | None
) -> None:
    if not all(
        part is None or part.index.equals(groups.index) for part in (choices, total, district)
    ):
        raise InputError("The precinct tables have different rows.", "Give them the same index.")
    if district is not None and district.isna().any():
        raise InputError(f"Precinct {district.isna().idxmax()} has no district.", "Fill it in.")
    counts = pd.concat([groups, choices, total.rename("the total")], axis=1).astype(float)
    for row, column in np.argwhere(~(np.isfinite(counts) & (counts >= 0)).to_numpy())[:1]:
        raise InputError(
            f"Precinct {counts.index[row]} has {counts.iat[row, column]} "
            f"for {counts.columns[column]}.",
            "Give a count of 0 or more.",
        )
    for what, table, most in (("groups", groups, MAX_GROUPS), ("choices", choices, MAX_CHOICES)):
        names = {str(name).strip().casefold() for name in table.columns}
        if not 1 <= len(names) == table.shape[1] <= most:
            raise InputError(
                f"The {what} are {', '.join(map(str, table.columns)) or 'missing'}.",
                f"Give 1 to {most} {what}, with different names.",
            )
        if _looks_like_shares(table.sum(axis=1).to_numpy(float), total.to_numpy(float)):
            raise InputError(
                f"The {what} ({', '.join(map(str, table.columns))}) look like shares, not counts.",
                "Multiply them by the number of people or votes in each precinct.",
            )
    # Each group, and the total, may have been rounded by half a person.
    listed = groups.sum(axis=1)
    excess = (listed - total > (groups.shape[1] + 1) / 2).to_numpy()
    if excess.any():
        row = excess.argmax()
        raise InputError(
            f"The groups of precinct {groups.index[row]} sum to {listed.iloc[row]:,.10g}, more "
            f"than its total of {total.iloc[row]:,.10g} ({excess.sum():,} such in all).",
            "Use groups that do not overlap (such as non-Hispanic White), and their own total.",
        )


def _looks_like_shares(sums: np.ndarray, total: np.ndarray) -> bool:
    """Whether row sums never pass 1, or all come near 100, in precincts of other sizes."""
    sums, total = sums[sums > 0], total[sums > 0]
    if len(sums) < 5:
        return False
    proportions = sums.max() < 1.02 and (np.median(total) > 20 or np.median(total) < 1.02)
    percentages = sums.max() < 102 and np.median(sums) > 85 and np.median(total) > 200
    return bool(proportions or percentages)
