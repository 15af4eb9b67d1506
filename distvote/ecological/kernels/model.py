"""The data and the state of the R × C multinomial-Dirichlet model, for one district.

T_h ~ Multinomial(N_h, θ_h),  θ_hc = Σ_r X_hr β_hrc,  β_hr ~ Dirichlet(α_r),  α_rc ~ Gamma
"""

from typing import NamedTuple

import numpy as np

from distvote.kernels.dtypes import Floats, Ints


class Model(NamedTuple):
    shares: Floats
    """(group, precinct): X. Where it is 0, that β is integrated out and its cells stay 0."""
    votes: Ints
    """(choice, precinct): T"""
    people: Floats
    """(precinct): N"""
    largest: Ints
    """(precinct): its largest group."""
    present: Floats
    """(group): the number of precincts that have it."""
    log_shares: Floats
    """(group): Σ log X over those precincts."""
    shape: float
    rate: float


class Chain(NamedTuple):
    tables: Floats
    """(group, choice, precinct): X_hr β_hrc"""
    alpha: Floats
    """(group, choice)"""
    steps: Floats
    """(group, choice, rival choice): the signed step of α when it carries the tables along."""


def build_model(groups: Floats, votes: Ints, shape: float, rate: float) -> Model:
    """From people by (group, precinct) and by (choice, precinct). No precinct is empty."""
    shares = np.ascontiguousarray(groups / groups.sum(axis=0), dtype=float)
    return Model(
        shares=shares,
        votes=np.ascontiguousarray(votes, dtype=np.int64),
        people=votes.sum(axis=0).astype(float),
        largest=shares.argmax(axis=0).astype(np.int64),
        present=(shares > 0).sum(axis=1).astype(float),
        log_shares=np.log(np.where(shares > 0, shares, 1)).sum(axis=1),
        shape=float(shape),
        rate=float(rate),
    )


def start_chain(model: Model, rng: np.random.Generator) -> Chain:
    """A dispersed start: each group leans its own random way, and the tables fit the votes."""
    size = (len(model.shares), len(model.votes))
    alpha = rng.gamma(4, 0.5, size)
    tables = alpha[:, :, None] * (model.votes + 0.5)
    for _ in range(10):
        tables *= (model.shares / tables.sum(axis=1).clip(1e-300))[:, None]
        tables *= (model.votes + 0.5) / tables.sum(axis=0)
    tables *= (model.shares / tables.sum(axis=1).clip(1e-300))[:, None]
    return Chain(tables, alpha, np.full((*size, size[1]), 0.1))
