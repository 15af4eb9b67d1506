"""Simulated precinct returns whose vote by group is known.

The process is not the fitted model. Precincts vary on the logit scale, a precinct's groups lean
the same way together, and `context` makes a group's vote depend on its neighbours.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, softmax

from distvote.ecological.methods.precincts import NONE, OTHER, among_voters
from distvote.errors import InputError

GROUPS = {"White": "white", "Black": "black", "Hispanic": "hispanic"}
"""Each listed group's column."""
CONTESTS = {
    "Governor": {"Republican": "governor_rep", "Democratic": "governor_dem"},
    "Bond": {"Yes": "bond_yes", "No": "bond_no"},
}
"""Each contest's choices and their columns."""

# Logits by group, the unlisted last. The first contest is polarized and the second is not.
_TURNOUT = np.array([0.5, 0.3, -0.7, -0.4])
_FIRST_CHOICE = np.array([[0.6, -2.2, -0.7, -0.4], [0.4, 0.7, 0.6, 0.5]])
_MAX_DISTRICTS = 53


@dataclass(frozen=True)
class PrecinctReturns:
    table: pd.DataFrame
    """precinct, cd, vap, and the columns of `GROUPS` and `CONTESTS`"""
    truth: xr.Dataset
    """`share` and `share_of_voters` by contest, district, group and choice."""


def simulate_precincts(
    seed: int, *, districts: int = 3, precincts: int = 100, context: float = 0.3
) -> PrecinctReturns:
    """Simulate two contests in `districts` districts of `precincts` precincts each.

    A precinct with no White adults is `context` logits less Republican, in every group, than an
    all-White one. No ecological estimator can see that, so it biases them all.

    >>> simulate_precincts(1, districts=2, precincts=10).table.shape
    (20, 10)
    """
    if not (1 <= districts <= _MAX_DISTRICTS and precincts >= 1):
        raise InputError(
            f"Cannot simulate {districts} districts of {precincts} precincts.",
            f"Give 1 to {_MAX_DISTRICTS} districts, and at least one precinct in each.",
        )
    rng = np.random.default_rng(seed)

    def effects(district: float, shared: float, own: float) -> np.ndarray:
        return (
            rng.normal(0, district, (districts, 1, len(_TURNOUT)))
            + rng.normal(0, shared, (districts, precincts, 1))
            + rng.normal(0, own, (districts, precincts, len(_TURNOUT)))
        )

    mix = softmax([0, -1.4, -1.8, -3] + effects(0.25, 0, 1) * [1, 1.7, 1.4, 0.3], axis=-1)
    people = rng.multinomial(rng.lognormal(7.2, 0.5, mix.shape[:2]).astype(int), mix)
    voters = rng.binomial(people, expit(_TURNOUT + effects(0.1, 0.2, 0.15)))
    names = [f"CA-{number + 1:02d}" for number in range(districts)]
    table = {
        "precinct": [f"P{number + 1:05d}" for number in range(districts * precincts)],
        "cd": np.repeat(names, precincts),
        "vap": people.sum(axis=-1).ravel(),
        **{column: people[..., at].ravel() for at, column in enumerate(GROUPS.values())},
    }
    whiteness = mix[..., :1] - mix[..., :1].mean()
    counts = []
    for lean, pull, choices in zip(_FIRST_CHOICE, (context, 0), CONTESTS.values(), strict=True):
        first = rng.binomial(voters, expit(lean + effects(0.2, 0.3, 0.2) + pull * whiteness))
        cells = np.stack([first, voters - first, people - voters], axis=-1)
        table |= {
            name: cells[..., at].sum(axis=-1).ravel() for at, name in enumerate(choices.values())
        }
        labels = {"district": names, "group": [*GROUPS, OTHER], "choice": [*choices, NONE]}
        counts.append(xr.DataArray(cells.sum(axis=1), labels))
    true = xr.concat(counts, pd.Index(list(CONTESTS), name="contest", dtype=object), join="outer")
    share = true / true.sum("choice")
    truth = xr.Dataset({"share": share, "share_of_voters": among_voters(share)})
    return PrecinctReturns(pd.DataFrame(table), truth)
