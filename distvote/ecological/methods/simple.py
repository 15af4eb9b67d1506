"""The estimators that need no sampling. Each takes what `tabulate_precincts` returns."""

import numpy as np
import pandas as pd
import xarray as xr

from distvote.ecological.methods.precincts import NONE, among_voters
from distvote.errors import InputError

HOMOGENEOUS_SHARE = 0.9


def district_totals(counts: xr.DataArray) -> xr.DataArray:
    """Sums over each district's precincts, with districts in order of appearance."""
    codes, districts = pd.factorize(counts.district.values)
    counts = counts.transpose("precinct", ...)
    totals = np.zeros((len(districts), *counts.shape[1:]))
    np.add.at(totals, codes, counts.values)
    labels = {name: counts[name].values for name in counts.dims[1:]}
    return xr.DataArray(totals, {"district": districts, **labels})


def bounds(precincts: xr.Dataset) -> xr.Dataset:
    """What the margins alone allow (Duncan and Davis), by district, group and choice.

    `lower` and `upper` are shares of the whole group, and `rivals_*` the same for the other listed
    choices together. `lower_of_voters` and `upper_of_voters` are among those who chose.

    >>> from distvote.ecological import tabulate_precincts
    >>> groups, choices = pd.DataFrame({"A": [80], "B": [20]}), pd.DataFrame({"D": [60], "R": [40]})
    >>> found = bounds(tabulate_precincts(groups, choices)).sel(group="A", choice="D")
    >>> found.lower.item(), found.upper.item()
    (0.5, 0.75)
    """
    people, votes = precincts.people, precincts.votes
    outsiders = people.sum("group") - people
    rivals = votes.where(votes.choice != NONE, 0)
    rivals = rivals.sum("choice") - rivals
    size = district_totals(people)

    def share(counts: xr.DataArray) -> xr.DataArray:
        return (district_totals(counts) / size.where(size > 0)).transpose("district", "group", ...)

    shares = {}
    for prefix, counts in (("", votes), ("rivals_", rivals)):
        shares[f"{prefix}lower"] = share((counts - outsiders).clip(min=0))
        shares[f"{prefix}upper"] = share(counts.where(counts < people, people))
    return with_voter_bounds(xr.Dataset(shares))


def with_voter_bounds(shares: xr.Dataset) -> xr.Dataset:
    """Add the bounds among voters: a choice is weakest when its rivals are strongest."""
    possible = (shares.choice != NONE) & (shares.upper + shares.rivals_upper > 0)
    least, most = shares.lower + shares.rivals_upper, shares.upper + shares.rivals_lower
    return shares.assign(
        lower_of_voters=(shares.lower / least.where(least > 0)).fillna(1).where(possible),
        upper_of_voters=(shares.upper / most.where(most > 0)).fillna(0).where(possible),
    )


def homogeneous_precincts(
    precincts: xr.Dataset, threshold: float = HOMOGENEOUS_SHARE
) -> xr.Dataset:
    """The pooled vote of the precincts where a group is at least `threshold`, and their number.

    >>> from distvote.ecological import tabulate_precincts
    >>> groups = pd.DataFrame({"A": [100, 50], "B": [0, 50]})
    >>> choices = pd.DataFrame({"D": [30, 10], "R": [20, 80]})
    >>> precincts = tabulate_precincts(groups, choices)
    >>> found = homogeneous_precincts(precincts).sel(group="A", choice="D")
    >>> found.precincts.item(), found.share.item(), round(found.share_of_voters.item(), 6)
    (1.0, 0.3, 0.6)
    """
    if not 0.5 < threshold <= 1:
        raise InputError(f"The threshold is {threshold}.", "Give a proportion above 0.5.")
    people = precincts.people
    alike = people / people.sum("group") >= threshold - 1e-12
    votes = district_totals(alike * precincts.votes)
    total = votes.sum("choice")
    share = votes / total.where(total > 0)
    return xr.Dataset(
        {
            "share": share,
            "share_of_voters": among_voters(share),
            "precincts": district_totals(alike),
        }
    )


def goodman_regression(precincts: xr.Dataset) -> xr.Dataset:
    """Least squares of each choice's share on the groups' shares, in each district.

    Estimates are not clipped to [0, 1]. They are NaN where the precincts cannot tell the groups
    apart. `se` is the ordinary standard error of `share`.

    >>> from distvote.ecological import tabulate_precincts
    >>> groups = pd.DataFrame({"A": [80, 60], "B": [20, 40]})
    >>> choices = pd.DataFrame({"D": [30, 50], "R": [70, 50]})
    >>> goodman_regression(tabulate_precincts(groups, choices)).share.sel(choice="D").values
    array([[0.1, 1.1]])
    """
    size = precincts.votes.values.sum(axis=1, keepdims=True)
    mix, vote = precincts.people.values / size, precincts.votes.values / size
    codes, districts = pd.factorize(precincts.district.values)
    share, se = np.full((2, len(districts), mix.shape[1], vote.shape[1]), np.nan)
    for district, rows in pd.Series(codes).groupby(codes).indices.items():
        present = mix[rows].any(axis=0)
        design = mix[rows][:, present]
        if np.linalg.matrix_rank(design, rtol=1e-9) < design.shape[1]:
            continue
        solver = np.linalg.pinv(design)
        share[district, present] = fitted = solver @ vote[rows]
        if freedom := len(design) - design.shape[1]:
            variance = ((vote[rows] - design @ fitted) ** 2).sum(axis=0) / freedom
            se[district, present] = np.sqrt(np.outer((solver**2).sum(axis=1), variance))
    labels = {
        "district": districts,
        "group": precincts.group.values,
        "choice": precincts.choice.values,
    }
    estimate = xr.DataArray(share, labels)
    return xr.Dataset(
        {"share": estimate, "se": estimate.copy(data=se), "share_of_voters": among_voters(estimate)}
    )
