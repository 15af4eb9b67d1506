"""The R × C multinomial-Dirichlet model of Rosen, Jiang, King and Tanner (2001)."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from distvote.ecological.methods.precincts import among_voters
from distvote.errors import InputError
from distvote.inference.convergence import Convergence
from distvote.inference.rounds import ChainState, Round, Sampling, sample_chains
lazy from distvote.ecological.kernels.model import Chain, build_model, start_chain
lazy from distvote.ecological.kernels.sampler import sample

PRIOR_SHAPE = 4.0
PRIOR_RATE = 2.0
WARMUP = 200
DRAWS = 1250
MAX_VALUES = 20_000_000
"""Chains × draws × groups × choices of one district."""


@dataclass(frozen=True)
class RxCFit:
    draws: xr.Dataset
    """`share`, `share_of_voters` and `alpha`, by chain, draw, group and choice."""
    precinct_share: xr.DataArray
    """The posterior mean of each precinct's own shares."""
    convergence: Convergence


def check_sampling(sampling: Sampling, groups: int, choices: int) -> None:
    """Refuse settings that this model cannot honour."""
    if sampling.engine != "native":
        raise InputError(
            f"The R × C model has no {sampling.engine} engine.", "Remove sampling.engine."
        )
    values = sampling.chains * (sampling.draws or DRAWS) * groups * choices
    if values > MAX_VALUES:
        raise InputError(
            f"A district's draws would hold {values:,} values; the limit is {MAX_VALUES:,}.",
            "Use fewer chains, draws, groups or choices.",
        )


def fit_rxc(
    precincts: xr.Dataset,
    *,
    seed: int = 0,
    sampling: Sampling | None = None,
    shape: float = PRIOR_SHAPE,
    rate: float = PRIOR_RATE,
) -> RxCFit:
    """Fit all the given precincts as one district, with a Gamma(`shape`, `rate`) prior on α.

    A group with no people has NaN shares. A choice with no votes stays out of the model, and its
    share is 0. Check `convergence` before using the draws.

    >>> import pandas as pd
    >>> from distvote.ecological import tabulate_precincts
    >>> groups = pd.DataFrame({"A": [1000, 500, 0] * 6, "B": [0, 500, 1000] * 6})
    >>> choices = pd.DataFrame({"D": [200, 500, 800] * 6, "R": [800, 500, 200] * 6})
    >>> fit = fit_rxc(tabulate_precincts(groups, choices))
    >>> fit.convergence.converged
    True
    >>> fit.draws.share.sel(choice="D").mean(["chain", "draw"]).round(1).values
    array([0.2, 0.8])
    """
    sampling = sampling or Sampling()
    check_sampling(sampling, precincts.sizes["group"], precincts.sizes["choice"])
    if not (0 < shape < np.inf and 0 < rate < np.inf):
        raise InputError(f"The prior has shape {shape} and rate {rate}.", "Make both positive.")
    used = precincts.isel(
        group=precincts.people.values.any(axis=0), choice=precincts.votes.values.any(axis=0)
    )
    model = build_model(used.people.values.T, used.votes.values.T, shape, rate)
    labels = {"group": used.group.values, "choice": used.choice.values}
    dims = ("draw", "group", "choice")
    table_sum = np.zeros((used.sizes["group"], *model.votes.shape))

    def advance(
        state: ChainState | None, step: Round, rng: np.random.Generator
    ) -> tuple[xr.Dataset, ChainState]:
        chain = start_chain(model, rng) if state is None else Chain(**state)
        people, alpha, tables = sample(model, chain, step.warmup, step.draws, step.thin, rng)
        table_sum[...] += step.thin * tables
        share = xr.DataArray(people / people.sum(axis=2, keepdims=True), labels, dims)
        variables = {"share": share, "share_of_voters": among_voters(share), "alpha": (dims, alpha)}
        return xr.Dataset(variables), chain._asdict()

    draws, convergence = sample_chains(
        advance,
        lambda draws: draws[["share", "share_of_voters"]],
        sampling.rounds(warmup=WARMUP, draws=DRAWS),
        sampling.chains,
        seed,
    )
    tables = xr.DataArray(table_sum, {**labels, "precinct": used.precinct.values})
    rows = tables.sum("choice")
    precinct_share = (tables / rows.where(rows > 0)).transpose("precinct", ...)
    share = _with_every_label(draws.share, precincts)
    return RxCFit(
        xr.Dataset({"share": share, "share_of_voters": among_voters(share)}).assign(
            alpha=draws.alpha
        ),
        _with_every_label(precinct_share, precincts),
        convergence,
    )


def _with_every_label(share: xr.DataArray, precincts: xr.Dataset) -> xr.DataArray:
    full = share.reindex(choice=precincts.choice.values, fill_value=0.0)
    return full.where(share.notnull().any("choice")).reindex(group=precincts.group.values)
