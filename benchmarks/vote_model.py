"""The vote model's native engine beside NumPyro, each with one chain on each of two cores.

    python -m benchmarks.vote_model [us2016] [one-state] [five-races] [ten-houses]

The score is the smallest bulk ESS per second, with warm-up counted and compilation not.
"""

import argparse
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

import distvote
from benchmarks.harness import CORES, SHARED, Score, print_comparison, quietly, timed
from benchmarks.scaling import write_house
from distvote.inference.rounds import Round, Sampling
from distvote.jobs.loading import load_job
from distvote.vote_by_race import calibrate
from distvote.vote_by_race.job.models import build_model
from distvote.vote_by_race.methods.fitting import advance_chain, rounds
lazy from benchmarks.vote_numpyro import sample_numpyro  # Lazy, to keep JAX out of our memory.

# Each case with its draws in a chain. At 1,000, the peer takes over an hour on the largest.
CASES = {"us2016": 1000, "one-state": 1000, "five-races": 1000, "ten-houses": 500}
US2016 = SHARED / "jobs/us2016.toml"
PEER_WARMUP = 400


def job_file(case, folder):
    if case == "ten-houses":
        return write_house(folder / "inputs", times=10)
    return SHARED / "jobs/ga2016.toml" if case == "one-state" else US2016


def sample_native(model, draws):
    def chain(seed, this_round):
        return advance_chain(model, "native", None, this_round, np.random.default_rng(seed))[0]

    this_round = Round(0, next(rounds(Sampling())).warmup, draws, 1)
    with ThreadPoolExecutor(CORES) as pool:
        chains, seconds = timed(lambda: list(pool.map(chain, range(CORES), [this_round] * CORES)))
    return {name: np.stack([own[name] for own in chains]) for name in chains[0]}, seconds


def uncalibrated_shares(model, voters, coefficients):
    labels = {
        "chain": range(CORES),
        "draw": range(coefficients.shape[1]),
        "district": model.respondents["district"],
        "predictor": model.cell_design["predictor"],
    }
    posterior = xr.DataArray(coefficients, labels, list(labels)).to_dataset(name="coefficients")
    return calibrate(model, posterior, voters)["estimates/share"][0].fillna(0).to_numpy()


def whole_run(folder):
    """From files to store at default settings, once the caches are warm."""
    results, seconds = timed(lambda: distvote.run(US2016, store=folder / "store", progress=False))
    return Score("whole run", seconds, results["estimates/share"].sel(calibration="none").values)


def compare(case, folder):
    path, overrides = job_file(case, folder), {"cells.asian": case == "five-races"}
    job = load_job(path, overrides)
    data = job.kind.read(job.spec).data
    model = build_model(job.spec, data)
    # A run too short to use, which warms the caches and builds the population.
    quick = {"sampling.chains": 1, "sampling.draws": 4, "sampling.warmup": 2}
    with quietly():
        built = distvote.run(path, store=folder / "quick", overrides=overrides | quick)
    voters = built["constant_data"]["weight"].compute()
    fits = {"native": sample_native(model, CASES[case])}
    whole = whole_run(folder) if case == "us2016" else None

    fits["NumPyro"] = sample_numpyro(model, PEER_WARMUP, CASES[case])
    shares, parameters = [], []
    for name, (draws, seconds) in fits.items():
        shares.append(
            Score(name, seconds, uncalibrated_shares(model, voters, draws["coefficients"]))
        )
        flat = [draws[key].reshape(*draws[key].shape[:2], -1) for key in ("fixed", "scale")]
        parameters.append(Score(name, seconds, np.concatenate(flat, axis=-1)))
    print_comparison(f"Vote model, {case}: district × race shares", *shares)
    print_comparison(f"Vote model, {case}: fixed effects and scales", *parameters)
    if whole:
        print_comparison("The whole us2016 run, beside NumPyro's fit", whole, shares[1])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=["us2016"], metavar="|".join(CASES))
    for case in parser.parse_args().cases:
        if case not in CASES:
            parser.error(f"there is no case {case}")
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            compare(case, Path(folder))
