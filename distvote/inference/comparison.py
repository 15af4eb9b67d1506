"""How two sets of estimates of groups' shares differ, place by place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

SIGNIFICANCE = 0.01
KEYS = ("contest", "choice")
"""Columns that, where present, tell several comparisons apart."""
_SIZES = (0, 0.05, 0.1, 0.25, 0.5, 0.75, 1)
_HOMOGENEOUS = (0, 0.1, 0.25, 0.5, 1)
_TITLES = {
    "groups": "A minus B, by group",
    "sizes": "A minus B, by the group's share of voters",
    "homogeneous": "t, by the share of precincts in which the group is homogeneous",
    "gaps": "The gap between groups, over places",
}
TABLES = (*_TITLES, "matches")


@dataclass(frozen=True)
class Comparison:
    """Tidy tables of A minus B. One that does not apply is empty. `print` shows the summaries."""

    notes: Sequence[str]
    """What A and B are, and what was pooled or left out."""
    matches: pd.DataFrame
    """Both estimates for each place and group."""
    groups: pd.DataFrame
    sizes: pd.DataFrame
    homogeneous: pd.DataFrame
    gaps: pd.DataFrame
    interval: float = 0.8
    sources: Mapping[str, Mapping[Any, Any]] = field(default_factory=dict)
    """Each side's root attributes, by its name. A table of known values has none."""

    def __repr__(self) -> str:
        sections = [
            f"{title}\n{table.to_string(index=False, float_format='%.3f', na_rep='-')}"
            for name, title in _TITLES.items()
            if len(table := getattr(self, name))
        ]
        return "\n\n".join(["\n".join(self.notes), *sections])


def compare_matches(
    matches: pd.DataFrame, place: str = "district", notes: Sequence[str] = ()
) -> Comparison:
    """Summarise a table with a row for each `place` and `group`.

    It has `mean_a`, `sd_a`, `mean_b` and `sd_b`. Optional columns add to the result: `size`, the
    group's share of voters; `homogeneous`, its share of homogeneous precincts; and `covered`,
    whether A's interval holds B. Gaps are taken from the first group.

    >>> rows = {"district": [1, 2], "group": "White", "mean_a": [0.5, 0.7], "mean_b": [0.5, 0.6]}
    >>> found = compare_matches(pd.DataFrame(rows).assign(sd_a=0.01, sd_b=0.01)).groups
    >>> found[["mean_difference", "rms_difference", "significant"]].round(3).values
    array([[0.05 , 0.071, 0.5  ]])
    """
    difference = matches.mean_a - matches.mean_b
    error = np.hypot(matches.sd_a, matches.sd_b)
    matches = matches.assign(difference=difference, t=difference / error.where(error > 0))
    return Comparison(
        notes,
        matches,
        groups=_by(matches, ["group"], _agreement),
        sizes=_by_band(matches, "size", _SIZES, _difference),
        homogeneous=_by_band(matches, "homogeneous", _HOMOGENEOUS, _t_values),
        gaps=_gaps(matches, place),
    )


Summary = Callable[[pd.DataFrame], dict[str, float]]


def _by(table: pd.DataFrame, columns: list[str], summary: Summary) -> pd.DataFrame:
    columns = [*(key for key in KEYS if key in table), *columns]
    parts = table.groupby(columns, sort=False, observed=True)
    rows = [dict(zip(columns, labels, strict=True)) | summary(part) for labels, part in parts]
    return pd.DataFrame(rows)


def _by_band(
    matches: pd.DataFrame, column: str, edges: Sequence[float], summary: Summary
) -> pd.DataFrame:
    if column not in matches:
        return pd.DataFrame()
    names = ["none", *(f"{100 * low:g} to {high:.0%}" for low, high in pairwise(edges))]
    bands = pd.cut(matches[column], [-np.inf, *edges[:-1], np.inf], labels=names)
    blocks = {key: pd.factorize(matches[key])[0] for key in KEYS if key in matches}
    order = np.lexsort([bands.cat.codes, *reversed(blocks.values())])
    return _by(matches.assign(**{column: bands}).iloc[order], [column], summary)


def _difference(rows: pd.DataFrame) -> dict[str, float]:
    return {
        "n": len(rows),
        "mean_difference": rows.difference.mean(),
        "rms_difference": (rows.difference**2).mean() ** 0.5,
    }


def _t_values(rows: pd.DataFrame) -> dict[str, float]:
    t = rows.t.dropna()
    return {
        "n": len(rows),
        "mean_t": t.mean(),
        "mean_abs_t": t.abs().mean(),
        "significant": (t.abs() > ndtri(1 - SIGNIFICANCE / 2)).mean(),
    }


def _agreement(rows: pd.DataFrame) -> dict[str, float]:
    varies = len(rows) > 2 and rows.mean_a.nunique() > 1 and rows.mean_b.nunique() > 1
    found = {
        "n": len(rows),
        "mean_a": rows.mean_a.mean(),
        "mean_b": rows.mean_b.mean(),
        **_difference(rows),
        "correlation": rows.mean_a.corr(rows.mean_b) if varies else np.nan,
        "significant": _t_values(rows)["significant"],
    }
    if "covered" not in rows:
        return found
    against_known = {"mean_difference": "bias", "rms_difference": "rmse"}
    found = {against_known.get(name, name): value for name, value in found.items()}
    return found | {"coverage": rows.covered.mean()}


def _gaps(matches: pd.DataFrame, place: str) -> pd.DataFrame:
    """The distribution of the first group's mean share minus each other's, under A and under B."""
    first = matches.group.iloc[0]
    keys = [*(key for key in KEYS if key in matches), place]
    pairs = matches[matches.group != first].merge(
        matches[matches.group == first], on=keys, suffixes=("", "_first")
    )
    pairs["gap"] = [f"{first} minus {group}" for group in pairs.group]
    sides = [
        pairs.assign(under=side.upper(), value=pairs[f"mean_{side}_first"] - pairs[f"mean_{side}"])
        for side in "ab"
    ]
    gaps = pd.concat(sides).sort_index(kind="stable")
    return _by(gaps, ["gap", "under"], _distribution)


def _distribution(rows: pd.DataFrame) -> dict[str, float]:
    values = rows.value
    quantiles = dict(zip(["p10", "median", "p90"], values.quantile([0.1, 0.5, 0.9]), strict=True))
    return {"n": len(values), "mean": values.mean(), "sd": values.std(), **quantiles}
