"""The job from a file to its store and tables."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import distvote
from distvote.logisticc import simulate_elections
from distvote.logisticc.job import units
from distvote.logisticc.job.kind import KIND
from tests.helpers import command, shared

JOB = """
kind = "logisticc"
years = [2014, 2020]
variants = ["default", "normal"]
elections.path = "elections.csv"
forecast.years = [2022]
sampling = { chains = 2, warmup = 50, draws = 100 }
"""
SAMPLE = ["chain", "draw"]


def write_job(folder):
    table = simulate_elections(55, range(2002, 2023, 2), without_votes=[2022], seed=8).table
    table.query("year != 2016 or state != 'WY'").to_csv(folder / "elections.csv", index=False)
    (folder / "job.toml").write_text(JOB)
    return folder / "job.toml"


def run(job, **options):
    return distvote.run(job, store=job.with_suffix(".zarr"), workers=1, progress=False, **options)


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return write_job(tmp_path_factory.mktemp("logisticc"))


@pytest.fixture(scope="module")
def results(job):
    return run(job)


def test_plain_xarray_reads_the_store(job, results):
    tree = xr.open_datatree(job.with_suffix(".zarr"), engine="zarr")
    forecast, observed = tree["forecast"], tree["observed"]
    assert forecast["dem_share"].dims == ("variant", "year", "district", "chain", "draw")
    assert forecast["year"].values.tolist() == [2014, 2016, 2018, 2020, 2022]
    assert forecast["forecast_type"].values.tolist() == 4 * ["held-out"] + ["ahead"]
    absent = observed["status"] == "absent"
    assert absent.sum() == 1
    assert (forecast["dem_share"].isnull() == absent).all()
    assert (forecast["dem_seats"] == (forecast["dem_share"] > 0.5).sum("district")).all()
    assert (tree["scores"]["crps"].notnull() == (observed["status"] == "contested")).all()
    assert observed["median_seat"].notnull().values.tolist() == 4 * [True] + [False]
    assert observed["state"].sel(district="TX-01") == "TX"
    dof = tree["posterior"]["dof"]
    assert dof.notnull().all([*SAMPLE, "refit"]).values.tolist() == [True, False]


@pytest.mark.parametrize("name", KIND.tables)
def test_every_table_selects_and_refuses(results, name):
    table = distvote.export(results, name, where={"variant": "normal"})
    assert set(table["variant"]) == {"normal"}
    assert not table.duplicated().any()
    with pytest.raises(distvote.InputError, match="Cannot group"):
        distvote.export(results, name, by="race")


def test_scores_are_those_of_the_stored_draws(results):
    forecast = results["forecast"].to_dataset().sel(variant="default").compute()
    observed = results["observed"].to_dataset().compute()
    scored = (observed["status"] == "contested").values
    draws = forecast["dem_share"].values[scored].reshape(scored.sum(), -1)
    truth = observed["dem_share"].values[scored]
    pairs = np.abs(draws[:, None] - draws[..., None]).sum(axis=(1, 2)) / (200 * 199)
    lower, upper = np.quantile(draws, [0.025, 0.975], axis=1)
    row = distvote.export(results, "scores").iloc[0]
    assert (row["variant"], row["years"], row["seats"]) == ("default", 4, scored.sum())
    crps = np.abs(draws - truth[:, None]).mean() - pairs.mean() / 2
    assert row["crps"] == pytest.approx(crps, rel=1e-4)
    covered = (lower <= truth) & (truth <= upper)
    assert row["district_coverage_95"] == pytest.approx(covered.mean(), abs=0.011)
    ends = forecast["median_seat"][:4].quantile([0.025, 0.975], SAMPLE)
    assert row["median_seat_width_95"] == pytest.approx(ends.diff("quantile").mean().item())
    pit = distvote.export(results, "pit", where={"variant": "default"})
    assert (len(pit), pit["seats"].sum()) == (10, scored.sum())


def test_the_majority_is_the_tail_of_the_seat_distribution(results):
    where = {"variant": "default", "year": [2022]}
    seats = distvote.export(results, "seats", where=where)
    majority = distvote.export(results, "chamber", where=where)["majority_probability"][0]
    assert majority == pytest.approx(seats["probability"][seats["dem_seats"] > 27].sum())


def test_defeat_by_kind_of_seat_and_against_its_lag(results):
    where = {"variant": "default"}
    seats = distvote.export(results, "defeat", where=where).set_index(["year", "district"])
    assert seats["lagged_probability"][2020].equals(seats["probability"][2018])
    assert seats["lagged_probability"][2022].isna().all()
    assert (seats["party"][2018] == "in").equals(seats["holder"][2018] == "Republican")
    kinds = distvote.export(results, "defeat", by=["party", "election"], where=where)
    expected = seats.groupby(["party", "election"])["probability"].mean()
    np.testing.assert_allclose(kinds["probability"], expected)


def test_a_failed_refit_loses_no_other_and_a_poll_needs_no_refit(tmp_path, monkeypatch, results):
    job, fit_refit, fitted = write_job(tmp_path), units.fit_refit, []
    one_variant = {"variants": ["normal"]}

    def failing_once(elections, refit, *arguments):
        fitted.append(refit.name)
        if len(fitted) == 2:
            raise FloatingPointError("overflow")
        return fit_refit(elections, refit, *arguments)

    monkeypatch.setattr(units, "fit_refit", failing_once)
    with pytest.raises(distvote.RunError, match="overflow"):
        run(job, overrides=one_variant)
    assert len(fitted) == 6
    poll = {"forecast.national_vote": {"mean": 0.6, "sd": 0.01}}
    plain = run(job, overrides=one_variant)["forecast"]["dem_share"].compute()
    polled = run(job, overrides=one_variant | poll)["forecast"]["dem_share"].compute()
    assert fitted[6:] == [fitted[1]]
    assert plain.equals(results["forecast"]["dem_share"].sel(variant=["normal"]))
    assert polled[:, :4].equals(plain[:, :4])
    assert not polled[:, 4].equals(plain[:, 4])


def test_bad_input_exits_2_before_any_store(job, tmp_path):
    done = command("run", job, "--store", tmp_path / "out", "--set", "variants=['nope']")
    assert done.returncode == 2
    assert "variants: Unknown variant 'nope'" in done.stderr
    assert not (tmp_path / "out").exists()


def test_check_does_not_import_numba(job):
    code = f"import sys, distvote; distvote.check({str(job)!r}); assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_demo_shows_the_normal_models_overconfidence(tmp_path):
    job = KIND.write_demo(tmp_path)
    results = run(job, overrides={"sampling": {"chains": 1, "draws": 200}})
    scores = KIND.score_demo(results, tmp_path).set_index("variant")
    assert 0.92 < scores["seats_in_95_interval"]["default"] < 0.98
    assert (
        scores["medians_in_95_interval"]["normal"] < 0.7 < scores["medians_in_95_interval"]["paper"]
    )
    assert scores["median_interval_width"]["default"] < scores["median_interval_width"]["paper"]


@pytest.mark.long
def test_the_default_is_calibrated_and_sharp_on_the_house(tmp_path):
    results = distvote.run(shared("jobs/house.toml"), store=tmp_path / "house.zarr")
    row = distvote.export(results, "scores", where={"variant": "default"}).iloc[0]
    assert row["years"] == 28
    assert row["crps"] <= 0.036
    assert 0.94 <= row["district_coverage_95"] <= 0.97
    assert round(28 * row["median_seat_covered_95"]) >= 26
    assert row["median_seat_width_95"] <= 0.17


@pytest.mark.long
@pytest.mark.parametrize(("name", "fits"), [("michigan", 24), ("house-ablation", 245)])
def test_real_jobs_converge(tmp_path, name, fits):
    distvote.run(shared(f"jobs/{name}.toml"), store=tmp_path / "out.zarr")
    convergence = distvote.status(tmp_path / "out.zarr").convergence
    assert sum(fit.converged for fit in convergence.values()) == fits
