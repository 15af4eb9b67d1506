"""Sampling in rounds until convergence, with a fixed number of evenly thinned draws.

Each round doubles a chain's length: it keeps every second earlier draw and adds as many new
ones at twice the spacing.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import xarray as xr

from distvote.inference.convergence import Convergence, diagnose

MAX_CHAINS = 64
MAX_DRAWS = 100_000
MAX_ROUNDS = 6

ChainState = Mapping[str, np.ndarray]
"""What a chain needs to sample on."""


@dataclass(frozen=True)
class Round:
    """Discard `warmup` iterations, then keep `draws` draws, one every `thin` iterations."""

    index: int
    warmup: int
    draws: int
    thin: int


Advance = Callable[[ChainState | None, Round, np.random.Generator], tuple[xr.Dataset, ChainState]]
"""Runs one round of one chain, from the start or a saved state. The draws lie along `draw`."""


@dataclass(frozen=True)
class Sampling:
    """How to sample. With `draws` set there is a single round, converged or not."""

    engine: Literal["native", "stan"] = "native"
    chains: int = 4
    warmup: int | None = None
    draws: int | None = None

    def rounds(self, *, warmup: int, draws: int, thin: int = 1) -> Iterator[Round]:
        """The rounds that may be run, given a model's own defaults. `draws` is even."""
        yield Round(0, warmup if self.warmup is None else self.warmup, self.draws or draws, thin)
        if self.draws is None:
            for index in range(1, MAX_ROUNDS):
                yield Round(index, 0, draws // 2, thin * 2**index)


def join_rounds(earlier: xr.Dataset | None, later: xr.Dataset) -> xr.Dataset:
    """A chain's draws after a round, numbered from 0."""
    if earlier is not None:
        halved = earlier.isel(draw=slice(1, None, 2)).drop_vars("draw", errors="ignore")
        later = xr.concat([halved, later.drop_vars("draw", errors="ignore")], "draw", join="exact")
    return later.assign_coords(draw=np.arange(later.sizes["draw"]))


def sample_chains(
    advance: Advance,
    monitor: Callable[[xr.Dataset], xr.Dataset],
    rounds: Iterator[Round],
    chains: int,
    seed: int,
) -> tuple[xr.Dataset, Convergence]:
    """Run every chain in this process, until the quantities that `monitor` picks converge."""
    states: list[ChainState | None] = [None] * chains
    kept: list[xr.Dataset] = []
    for this_round in rounds:
        earlier, kept = kept, []
        for chain in range(chains):
            rng = np.random.default_rng([seed, chain, this_round.index])
            new, states[chain] = advance(states[chain], this_round, rng)
            kept.append(join_rounds(earlier[chain] if earlier else None, new))
        draws = xr.concat(kept, "chain", join="exact").assign_coords(chain=np.arange(chains))
        convergence = diagnose(monitor(draws))
        if convergence.converged:
            break
    return draws, convergence
