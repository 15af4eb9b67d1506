"""One `paper` fold of the House, by the native engine, NumPyro and our Stan program.

Each runs its chains one after another on one core, and is scored by the smallest bulk ESS per
second over μ and the scales. Warm-up is counted and compilation is not.

    python -m benchmarks.logisticc [--year 2020] [--chains 2] [--peers numpyro stan]
"""

import argparse
import os

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import SHARED, Score, print_comparison, timed
from distvote.inference.rounds import Round
from distvote.inference.stan import compiled
from distvote.logisticc import VARIANTS, clean_elections, held_out
from distvote.logisticc.methods import native, stan
from distvote.logisticc.methods.design import build_design
from distvote.logisticc.methods.fitting import DRAWS
from distvote.logisticc.methods.posterior import monitored

PEER_WARMUP, PEER_DRAWS = 500, 1000
_ORDER = (
    *("error_scale", "dof", "district_scale", "lag_scale", "year_scale", "error_scale_spread"),
    *("yearly_error_scale", "location"),
)


def score_engine(name, engine, design, this_round, chains):
    def run_chain(seed):
        return engine.advance(design, None, this_round, np.random.default_rng(seed))[0]

    def flatten(draws):
        watched = monitored(draws.expand_dims("chain"), design).isel(chain=0)
        return np.hstack([watched[key].values.reshape(this_round.draws, -1) for key in _ORDER])

    draws, seconds = timed(lambda: [run_chain(seed) for seed in range(chains)])
    return Score(name, seconds, np.stack([flatten(chain) for chain in draws]))


def score_native(design, chains):
    native.advance(design, None, Round(0, 20, 4, 1), np.random.default_rng(0))
    this_round = Round(0, native.WARMUP, DRAWS, native.THIN)
    return score_engine("native", native, design, this_round, chains)


def score_stan(design, chains):
    compiled(stan.PROGRAM)
    return score_engine("Stan", stan, design, Round(0, PEER_WARMUP, PEER_DRAWS, 1), chains)


def score_numpyro(design, chains):
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    from benchmarks.logisticc_numpyro import compile_chain

    run_chain = compile_chain(design, PEER_WARMUP, PEER_DRAWS)
    draws, seconds = timed(lambda: [run_chain(seed) for seed in range(chains)])
    return Score("NumPyro", seconds, np.stack(draws))


PEERS = {"numpyro": score_numpyro, "stan": score_stan}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--year", type=int, default=2020, help="the held-out year")
    parser.add_argument("--chains", type=int, default=2)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    options = parser.parse_args()
    elections = clean_elections(pd.read_csv(SHARED / "data/house/panel.csv"))
    refit = held_out(elections, options.year)
    design = build_design(elections, VARIANTS["paper"], refit)
    with threadpool_limits(1):
        samplers = [score_native, *(PEERS[peer] for peer in options.peers)]
        scores = [score(design, options.chains) for score in samplers]
    print_comparison(f"LogisTiCC, `paper`, fitted to {refit.years}", *scores)


if __name__ == "__main__":
    main()
