import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.runner.fingerprint import digest
from tests.readers.samples import DISTRICTS, read, small_job


@pytest.fixture
def job():
    return small_job()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda table: table.drop(1), "has no row for 'GA-02'"),
        (lambda table: table.iloc[[0, 1, 2, 3, 1]], "row 5.*'GA-02' is a district that an earlier"),
        (lambda table: table.assign(d=[5, 0, 5, 5]), "row 2, column 'd'.*exactly 0 or 1"),
        (lambda table: table.assign(all=1500), "'1500' is less than r and d together"),
        (lambda table: table.assign(all=4000), "4,000 votes in GA-01"),
        (lambda table: table.assign(r=0.6, d=0.4), "look like shares"),
        (lambda table: table.assign(vap=5000), "differ by more than 10%"),
    ],
)
def test_impossible_results(job, change, fault):
    job["results"]["path"] = change(job["results"]["path"])
    with pytest.raises(InputError, match=fault):
        read(job)


def test_an_unlabelled_row_of_sums_is_left_out(job):
    expected, results = digest(read(job).data), job["results"]["path"]
    results.loc[4] = results.drop(columns="cd").sum()
    assert digest(read(job).data) == expected


def test_a_reference_supplies_turnout(job):
    survey = job["survey"]
    job["reference"] = job.pop("results") | {"outcome": survey["outcome"]}
    survey["path"]["measure"] = ["For", "Against", "For", "Against", None] * 80
    survey["outcome"] = {"column": "measure", "yes": "For", "no": "Against"}
    data = read(job).data
    assert data.returns is None
    assert data.reference_returns["no"].values.tolist() == [1600, 400, 1300, 600]
    np.testing.assert_allclose(data.turnout, 2100 / 4000)
    assert data.survey.outcome.sum() == 160
    assert data.survey.reference.sum() == (survey["path"].vote == "R").sum()


def targets(job, columns, **keys):
    job["targets"] = [{"path": pd.DataFrame(columns), "se": 0, **keys}]
    return read(job).data.targets[0].to_dict("list")


def test_targets_find_their_own_keys(job):
    columns = {
        "Race": ["latino", "White", "All", "White", "White"],
        "State": ["Georgia", "WY", "GA", "GA", "TX"],
        "region": "South",
        "share": ["30%", "0.7", "0.5", "59%", "0.7"],
        "error": [0.02, 0.03, 0, 0.01, 0],
    }
    assert targets(job, columns, se="error") == {
        "state": ["GA", "GA", "WY"],
        "race": ["White", "Hispanic", "White"],
        "share": [0.59, 0.3, 0.7],
        "se": [0.01, 0.02, 0.03],
    }


def test_targets_by_district_or_by_what_the_job_names(job):
    columns = {"state": ["GA"], "district": [10], "sex": ["Women"], "share": [0.4]}
    rest = {"sex": ["Female"], "share": [0.4], "se": [0.02]}
    assert targets(job, columns, se=0.02) == {"district": ["GA-10"], **rest}
    assert targets(job, columns, se=0.02, by=["sex"]) == rest


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"race": ["White"], "share": [59]}, "'59' is not a proportion"),
        ({"race": ["Black"], "share": [0]}, "exactly 0 or 1"),
        ({"race": ["White", "white"], "share": 0.5}, "row 2.*repeats the race"),
        ({"race": ["Asian"], "share": [0.3]}, "only part of the race cell 'Other'"),
        ({"age": ["18-21"], "share": [0.3]}, "only part of the age cell '18-24'"),
        ({"group": ["White"], "share": [0.3]}, "whose share"),
        ({"state": ["TX"], "share": [0.3]}, "no target for the job's districts"),
    ],
)
def test_impossible_targets(job, columns, fault):
    with pytest.raises(InputError, match=fault):
        targets(job, columns)


def test_covariates(job):
    table = pd.DataFrame({"cd": DISTRICTS[::-1], "name": "x", "Median Income": [4, 3, 2, 1]})
    job["model"] = {"covariates": table}
    assert read(job).data.covariates.to_dict("list") == {"median_income": [1, 2, 3, 4]}
    table.loc[1, "Median Income"] = np.nan
    with pytest.raises(InputError, match="row 2, column 'Median Income': a blank"):
        read(job)


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"universe": "adults"}, "counts voters"),
        ({"cells": {"variables": ["race", "tenure"]}}, "needs labels.tenure"),
        ({"cells": {"labels": {"state": ["a", "b"]}}}, "cannot be called state"),
        ({"cells": {"labels": {"age": ["18-45", "45+"]}}}, "overlap"),
        ({"cells": {"recode": {"race": {"Whte": "Wite"}}}}, "none of 'White'"),
        ({"districts": {"levels": ["county"]}}, "custom"),
        ({"districts": {"groups": {"South": ["GA"]}}}, "no group for 'WY-01'"),
        ({"targets": [{"path": "a.csv"}]}, "se\n  Field required"),
    ],
)
def test_impossible_jobs(job, keys, fault):
    with pytest.raises(ValueError, match=fault):
        read(job | keys)


def test_a_row_for_all_is_a_target_unless_finer_rows_fix_it(job):
    rows = [("White", "Men"), ("White", "Women"), ("White", "All"), ("Black", "Total")]
    table = pd.DataFrame(rows, columns=["race", "sex"]).assign(share=[0.6, 0.5, 0.55, 0.1])
    job["targets"] = [{"path": table, "se": 0}]
    fine, coarse = read(job).data.targets
    assert fine["share"].tolist() == [0.5, 0.6]
    assert coarse.to_dict("records") == [{"race": "Black", "share": 0.1, "se": 0}]


def test_a_region_is_not_the_part_of_it_that_the_job_has(job):
    with pytest.raises(InputError, match="'South' has states that the job lacks"):
        targets(job, {"region": ["South"], "race": ["White"], "share": [0.7]})
