"""The 2016 job beside the published figures, under other state groups, and on held-out voters.

python -m benchmarks.validation_2016
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import distvote
from benchmarks.harness import SHARED
from distvote import vote_by_race
from distvote.inference.summary import SAMPLE
from distvote.jobs.loading import load_job
from distvote.readers.states import STATES
from distvote.vote_by_race.job.inputs.survey import modelled
from distvote.vote_by_race.methods.model import count_answers

JOB = SHARED / "jobs/us2016.toml"
GROUPS = {"region": "region", "state": "state", "nation": {"all": [s for s in STATES if s != "DC"]}}


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def published_figures(results):
    show("Wisconsin", distvote.export(results, by="race", where={"state": "WI"}))
    show("The nation", distvote.export(results, by=["calibration", "race"]))
    show("The national gap", distvote.export(results, "gaps", by=[]))
    show(
        "The median district's gap",
        distvote.export(results, "gap-distribution").query("quantile == 0.5"),
    )
    show("Kappa", distvote.export(results, "kappa"))


def summaries(results):
    return xr.Dataset(
        {
            "share": vote_by_race.share(results).mean(SAMPLE),
            **vote_by_race.electorate(results)[["electorate", "turnout"]],
        }
    ).compute()


def state_groups(results, store):
    """Only the population changes, so the store's draws are recalibrated and not refitted."""
    usual, rows = summaries(results), {}
    for name, groups in GROUPS.items():
        other = distvote.run(
            JOB, store=store, overrides={"districts.groups": groups}, progress=False
        )
        change = summaries(other) - usual
        for quantity, values in change.items():
            rows[quantity, name] = ((values**2).mean("district") ** 0.5).to_series()
    show(
        "Root mean square change over districts, from groups by division",
        pd.DataFrame(rows).T.sort_index(),
    )


def held_out(store):
    survey = pd.read_csv(SHARED / "data/us2016/survey.csv.gz")
    is_fitted = np.random.default_rng(2016).permutation(len(survey)) % 10 == 0
    results = distvote.run(
        JOB, store=store, overrides={"survey.path": survey[is_fitted]}, progress=False
    )
    job = load_job(JOB, {"survey.path": survey[~is_fitted]})
    data = job.kind.read(job.spec).data
    labels = {"district": list(data.districts.index), "race": data.cells["race"]}
    count, yes = count_answers(modelled(data.survey, "outcome", "voters"), labels, "outcome")
    simple = results["simple"].to_dataset().compute()
    national = simple["direct"].weighted(simple["respondents"]).mean("district")
    estimates = {
        "the group's national mean": national,
        "direct": simple["direct"].fillna(national),
        "partial pooling": simple["partial_pooling"],
    }
    for name, means in results["estimates/share"].mean(SAMPLE).compute().groupby("calibration"):
        estimates[f"model, calibration {name}"] = means.squeeze("calibration", drop=True)
    rows = {}
    for name, estimate in estimates.items():
        loss = yes * (1 - estimate) ** 2 + (count - yes) * estimate**2
        by_race = (loss.sum("district") / count.sum("district")).to_series()
        rows[name] = {"all": float(loss.sum() / count.sum()), **by_race}
    title = (
        f"Brier score of {count.sum():.0f} held-out voters, from {simple['respondents'].sum():.0f}"
    )
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(4).to_string()}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "whole"
        results = distvote.run(JOB, store=store, progress=False)
        published_figures(results)
        state_groups(results, store)
        held_out(Path(folder) / "tenth")


if __name__ == "__main__":
    main()
