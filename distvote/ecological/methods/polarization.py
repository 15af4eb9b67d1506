"""Whom each group prefers, and whether groups differ."""

from itertools import permutations

import numpy as np
import pandas as pd
import xarray as xr

from distvote.inference.summary import summarize


def polarization(share_of_voters: xr.DataArray, interval: float = 0.8) -> pd.DataFrame:
    """One row for each ordered pair of groups, from one district's draws by group and choice.

    A group's `preferred` choice leads among its voters in the most draws. `support` is its share
    of them, and `gap` is that minus its share in the group `versus`. `probability_differ` is the
    share of draws in which the two groups have different leaders.

    >>> draws = [[[0.9, 0.1], [0.3, 0.7]], [[0.8, 0.2], [0.6, 0.4]], [[0.7, 0.3], [0.3, 0.7]]]
    >>> labels = {"draw": [0, 1, 2], "group": ["Black", "White"], "choice": ["D", "R"]}
    >>> first = polarization(xr.DataArray(draws, labels)).round(2).iloc[0]
    >>> first[["preferred", "versus_preferred", "gap", "probability_differ"]].tolist()
    ['D', 'R', np.float64(0.4), np.float64(0.67)]
    """
    shares = share_of_voters.transpose(..., "group", "choice")
    groups, choices = shares.group.values, shares.choice.values
    draws = shares.values.reshape(-1, len(groups), len(choices))
    present = np.flatnonzero(~np.isnan(draws).all(axis=(0, 2)))
    leaders = np.nan_to_num(draws, nan=-1).argmax(axis=2)
    wins = np.array([np.bincount(led, minlength=len(choices)) for led in leaders.T]) / len(draws)
    preferred = wins.argmax(axis=1)

    # A group that has the district to itself still prefers someone.
    group, versus = np.array(list(permutations(present, 2)) or np.c_[present, present]).T
    support = draws[:, group, preferred[group]]
    gap = support - draws[:, versus, preferred[group]]
    table = pd.DataFrame(
        {
            "group": groups[group],
            "preferred": choices[preferred[group]],
            "probability_preferred": wins.max(axis=1)[group],
            **_summary("support", support, interval),
            "versus": groups[versus],
            "versus_preferred": choices[preferred[versus]],
            **_summary("gap", gap, interval),
            "probability_differ": (leaders[:, group] != leaders[:, versus]).mean(axis=0),
        }
    )
    return (
        table.loc[:, :"support_upper"].reindex(columns=table.columns)
        if len(present) == 1
        else table
    )


def _summary(name: str, draws: np.ndarray, interval: float) -> dict[str, np.ndarray]:
    if not draws.size:
        return dict.fromkeys([name, f"{name}_lower", f"{name}_upper"], np.empty(0))
    found = summarize(xr.DataArray(draws, dims=("draw", "pair")), interval)
    return {
        name: found["mean"].values,
        f"{name}_lower": found.lower.values,
        f"{name}_upper": found.upper.values,
    }
