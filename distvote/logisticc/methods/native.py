"""The native engine's side of sampling in rounds."""

import numpy as np
import xarray as xr

from distvote.inference.rounds import ChainState, Round
from distvote.logisticc.kernels.arrays import State
from distvote.logisticc.methods.design import Design
from distvote.logisticc.methods.posterior import label_trace
lazy from distvote.logisticc.kernels import chain

WARMUP, THIN = 200, 4


def advance(
    design: Design, saved: ChainState | None, this_round: Round, rng: np.random.Generator
) -> tuple[xr.Dataset, ChainState]:
    """Run one round of one chain."""
    grid, priors = design.grid, design.priors
    if saved is None:
        state = chain.start_chain(grid, priors, rng)
        information = chain.warm_up(grid, priors, state, this_round.warmup, rng)
    else:
        state = State(*(saved[name].copy() for name in State._fields))
        information = saved["information"]
    trace = chain.draw_trace(
        grid, priors, state, information, this_round.draws, this_round.thin, rng
    )
    return label_trace(trace, design), {**state._asdict(), "information": information}
