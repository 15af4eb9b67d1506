"""The `vote-by-race` demo: a simulated electorate, and each estimator's error against its truth."""

from pathlib import Path

import pandas as pd
import xarray as xr

from distvote.inference.summary import summarize, tidy
from distvote.vote_by_race.methods.simulate import Electorate, simulate_electorate

SEED = 2016
JOB = """\
kind = "vote-by-race"
seed = {seed}

[survey]
path = "survey.csv"
outcome = {{ column = "vote", yes = ["Republican"], no = ["Democrat"] }}
weight = "weight"

[population]
joint = "population.csv"
margins = ["education.csv"]

[results]
path = "results.csv"
yes = "rep_votes"
no = "dem_votes"
turnout = {{ votes = "total_votes", adults = "vap" }}

[[targets]]
path = "targets.csv"
share = "rep_share"
se = {se}
"""


def write_demo(folder: Path) -> Path:
    return write_job(simulate_electorate(SEED), folder, SEED)


def write_job(electorate: Electorate, folder: Path, seed: int, se: float | str = 0) -> Path:
    """Write an electorate's tables, its truth and the job that reads them."""
    for name in ("survey", "population", "education", "results", "targets"):
        getattr(electorate, name).to_csv(folder / f"{name}.csv", index=False)
    truth = electorate.true_share("district", "race").to_dataset(name="truth")
    tidy(truth, ["district", "race"]).to_csv(folder / "truth.csv", index=False)
    job = folder / "job.toml"
    job.write_text(JOB.format(seed=seed, se=se), "utf-8")
    return job


def score_demo(results: xr.DataTree, folder: Path) -> pd.DataFrame:
    truth = pd.read_csv(folder / "truth.csv", index_col=["district", "race"])["truth"]
    return score(results, xr.DataArray.from_series(truth))


def score(results: xr.DataTree, truth: xr.DataArray) -> pd.DataFrame:
    """Each estimator's root mean square error over district × race, and its 80% coverage."""
    simple = results["simple"].to_dataset().compute()
    model = summarize(results["estimates"].to_dataset()["share"]).compute()
    estimates = {"direct": simple["direct"], "partial pooling": simple["partial_pooling"]}
    coverage = {}
    for name in model.indexes["calibration"]:
        own, label = model.sel(calibration=name), f"model, calibration {name}"
        estimates[label] = own["mean"]
        covered = (own["lower"] <= truth) & (truth <= own["upper"])
        coverage[label] = float(covered.where(truth.notnull()).mean())
    table = []
    for label, estimate in estimates.items():
        squares = (estimate - truth) ** 2
        by_race = squares.mean("district").to_series() ** 0.5
        overall = {"estimator": label, "rmse": float(squares.mean()) ** 0.5}
        table.append(
            {**overall, **by_race.add_prefix("rmse_"), "in_80_interval": coverage.get(label)}
        )
    return pd.DataFrame(table)
