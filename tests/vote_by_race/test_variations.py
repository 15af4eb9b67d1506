"""Jobs that differ from the paper's: other questions, cells, universes and geographies."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import distvote
from distvote import vote_by_race as vbr

POLLSTER = Path(__file__).parents[2] / "jobs" / "pollster"
QUICK = {"chains": 2, "draws": 100, "warmup": 60}


@pytest.fixture
def electorate():
    return vbr.simulate_electorate(5, states=2, districts=6, respondents=3000)


@pytest.fixture
def job(electorate):
    outcome = {"column": "vote", "yes": "Republican", "no": "Democrat"}
    return {
        "kind": "vote-by-race",
        "sampling": QUICK,
        "cells": {"variables": ["race", "sex"]},
        "survey": {"path": electorate.survey, "outcome": outcome},
        "population": {"joint": electorate.population},
    }


def run(job, folder):
    return distvote.run(job, store=folder / "store", progress=False)


def test_carrying_the_references_shifts_lowers_the_pollsters_error(tmp_path):
    results = distvote.run(
        POLLSTER / "job.toml",
        store=tmp_path / "store",
        overrides={"sampling": QUICK},
        progress=False,
    )
    none, carried = (
        distvote.compare(results, POLLSTER / "truth.csv", calibration=name).groups["rmse"] ** 2
        for name in ("none", "one-way")
    )
    assert carried.mean() < none.mean()
    owners, renters = vbr.share(results, "tenure").mean(["chain", "draw"]).values
    assert owners > renters + 0.15


def test_adults_need_no_turnout_and_targets_need_no_results(job, electorate, tmp_path):
    job["survey"]["path"] = electorate.survey.drop(columns="vv_turnout")
    target = pd.DataFrame({"sex": ["Women"], "share": [0.4]})
    results = run(job | {"universe": "adults", "targets": [{"path": target, "se": 0}]}, tmp_path)
    assert results["estimates"]["calibration"].values.tolist() == ["none", "two-way"]
    assert results["estimates/voters"].sum() == pytest.approx(electorate.population["count"].sum())
    assert abs(vbr.share(results, [], {"sex": "Female"}) - 0.4).max() < 1e-8


def test_a_poll_of_voters_invents_no_turnout(job, electorate, tmp_path):
    job["survey"] |= {"path": electorate.survey.query("vv_turnout == 1"), "all_voters": True}
    assert "turnout" not in distvote.export(run(job, tmp_path), "electorate")


def test_only_citizens_vote(job, electorate, tmp_path):
    citizens = electorate.population.groupby(["cd", "race"], as_index=False)["count"].sum()
    citizens.loc[citizens["race"] == "Hispanic", "count"] //= 10
    job["population"]["citizens"] = citizens
    turnout = vbr.electorate(run(job, tmp_path), "race")["turnout"].compute()
    assert 0.02 < turnout.sel(race="Hispanic") < 0.1 < turnout.sel(race="Black")


def test_custom_places_and_cells_with_no_race(job, electorate, tmp_path):
    def wards(table):
        return table.assign(
            district="Ward " + table["cd"], city=table["cd"].str[:2] + " City"
        ).drop(columns="cd")

    job["survey"]["path"], job["population"]["joint"] = (
        wards(electorate.survey),
        wards(electorate.population),
    )
    job |= {
        "geography": "custom",
        "districts": {"levels": ["city"]},
        "cells": {"variables": ["age", "sex"]},
    }
    job["results"] = {"path": wards(electorate.results), "yes": "rep_votes", "no": "dem_votes"}
    results = run(job, tmp_path)
    votes = wards(electorate.results).groupby("city")[["rep_votes", "dem_votes"]].sum()
    found = distvote.export(results, by="city")["mean"]
    np.testing.assert_allclose(found, votes["rep_votes"] / votes.sum(axis=1), atol=1e-8)
    assert list(distvote.export(results, "kappa")["source"][:4]) == [
        "age",
        "city",
        "district",
        "rest",
    ]
    assert (distvote.compare(results, results).groups["n"] == 6).all()
