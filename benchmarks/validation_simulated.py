"""Every vote-by-race estimator against the truth, over many simulated elections.

python -m benchmarks.validation_simulated [--elections N] [--polls N]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit

import distvote
from benchmarks.harness import quietly
from distvote import vote_by_race
from distvote.vote_by_race.job.demo import score, write_job
from jobs.pollster import simulate as pollster

TARGET_SE = np.array([0.01, 0.015, 0.025, 0.03])  # White, Black, Hispanic, Other
SHORT_CHAINS = {"sampling.chains": 2, "sampling.draws": 250}


def run(job, folder):
    # Chains this short are enough for means and 80% intervals, and miss the bar for convergence.
    with quietly():
        return distvote.run(job, store=folder / "store", overrides=SHORT_CHAINS, progress=False)


def covered(draws, truth):
    summary = distvote.summarize(draws).compute()
    is_covered = (summary["lower"] <= truth) & (truth <= summary["upper"])
    return is_covered.where(truth.notnull())


def one_election(seed, folder):
    """The scores with exact targets, and the coverage with noisy ones."""
    electorate = vote_by_race.simulate_electorate(seed)
    truth = electorate.true_share("district", "race").reset_coords(drop=True)
    job = write_job(electorate, folder, seed, se='"se"')
    exact = electorate.targets["rep_share"].to_numpy()
    noisy = expit(
        np.random.default_rng([seed, 1]).normal(logit(exact), TARGET_SE / (exact * (1 - exact)))
    )

    def with_targets(shares, se, groups):
        electorate.targets.assign(rep_share=shares, se=se)[:groups].to_csv(
            folder / "targets.csv", index=False
        )
        return run(job, folder)

    scores, coverage = score(with_targets(exact, 0, 3), truth), []
    for groups in (3, 4):
        try:
            results = with_targets(noisy, TARGET_SE, groups)
        except distvote.InputError:
            continue
        national = covered(vote_by_race.share(results, "race"), electorate.true_share("race"))
        local = covered(vote_by_race.share(results), truth).mean("district")
        for level, found in {"national": national, "district": local}.items():
            coverage.append(
                {"targets": groups, "level": level, **found.to_series(), "all": float(found.mean())}
            )
    return scores, pd.DataFrame(coverage)


def one_poll(seed, folder):
    pollster.simulate(seed, folder)
    job = folder / "job.toml"
    job.write_text((Path(pollster.__file__).parent / "job.toml").read_text())
    truth = pd.read_csv(folder / "truth.csv")
    truth["district"] = truth["district"].map("MN-{:02}".format)
    return score(
        run(job, folder), xr.DataArray.from_series(truth.set_index(["district", "race"])["share"])
    )


def in_new_folder(function, seed):
    with tempfile.TemporaryDirectory() as folder:
        return function(seed, Path(folder))


def print_scores(title, scores):
    table = pd.concat(scores).set_index("estimator")
    errors = (table.filter(like="rmse") ** 2).groupby("estimator", sort=False).mean() ** 0.5
    errors["in_80_interval"] = table["in_80_interval"].astype(float).groupby("estimator").mean()
    print(f"\n{title}\n{errors.round(3).to_string()}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--elections", type=int, default=100)
    parser.add_argument("--polls", type=int, default=20)
    options = parser.parse_args()
    scores, coverage = zip(
        *(in_new_folder(one_election, s) for s in range(options.elections)), strict=True
    )
    print_scores("Exact targets for three groups: district × race", scores)
    by_case = pd.concat(coverage).groupby(["targets", "level"])
    table = by_case.mean().assign(elections=by_case.size())
    print(f"\nNoisy targets: coverage of 80% intervals\n{table.round(3).to_string()}")
    polls = [in_new_folder(one_poll, seed) for seed in range(options.polls)]
    print_scores("A measure with no result, with and without the reference's shifts", polls)


if __name__ == "__main__":
    main()
