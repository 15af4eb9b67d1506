"""The whole job, on simulated inputs, as its users run and query it."""

import io
import json
import shutil
import subprocess
import sys

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distvote
from distvote import vote_by_race as vbr
from distvote.inference.summary import SAMPLE
from distvote.vote_by_race.job import demo
from distvote.vote_by_race.job.kind import KIND
from distvote.vote_by_race.methods.calibration import calibrate_draws
from tests.helpers import CountingScheduler, command, shared

pytestmark = pytest.mark.xdist_group("vote-by-race demo")
QUICK = {"sampling.draws": 20, "sampling.chains": 2, "sampling.warmup": 20}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    finished = command("demo", folder)
    assert finished.returncode == 0, finished.stderr
    assert "calibration two-way" in finished.stdout
    return folder


@pytest.fixture(scope="module")
def results(folder):
    return distvote.open(folder / "results.zarr")


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def unit_times(store):
    markers = (store / "work" / "units").glob("*.json")
    return {json.loads(path.read_text())["name"]: path.stat().st_mtime_ns for path in markers}


def contents(store):
    """Everything but the record of who last held the store."""
    files = [path for path in store.rglob("*") if path.is_file() and path.parent.name != "holds"]
    return {path: path.read_bytes() for path in files}


def test_calibration_lowers_the_error_against_the_truth(results, folder):
    errors = demo.score_demo(results, folder).set_index("estimator")
    before, after = (errors.loc[f"model, calibration {name}"] for name in ("none", "two-way"))
    assert after["rmse"] < before["rmse"] < errors["rmse"]["direct"]
    assert after["rmse_White"] < before["rmse_White"] / 2


def test_every_draw_reproduces_the_results_and_targets(results, folder):
    returns = pd.read_csv(folder / "results.csv")
    targets = pd.read_csv(folder / "targets.csv")["rep_share"]
    cells = results["cells"].to_dataset().sel(calibration="two-way")
    pooled = cells["share"].weighted(cells["voters"])
    two_party = returns["rep_votes"] + returns["dem_votes"]
    by_district = pooled.mean(["race", "educ", "age", "sex"])
    assert abs(by_district - (returns["rep_votes"] / two_party).to_numpy()).max() < 1e-8
    assert (
        abs(
            pooled.mean(["district", "educ", "age", "sex"]) - results["shifts/target_used"].data
        ).max()
        < 1e-8
    )
    assert abs(results["shifts/target_used"] - targets.to_numpy()).max() < 0.005
    np.testing.assert_allclose(results["estimates/voters"].sum("race"), two_party)


def test_opening_selecting_and_calibrating_compute_nothing(folder):
    scheduler = CountingScheduler()
    known = (
        distvote.open(folder / "results.zarr")["constant_data"]
        .to_dataset()
        .drop_vars("target_of")
        .compute()
    )
    with dask.config.set(scheduler=scheduler):
        results = distvote.open(folder / "results.zarr")
        one = results["cells/share"].sel(district="TX-01", calibration="two-way")
        _, recalibrated = calibrate_draws(
            results["posterior/coefficients"], known.drop_vars("target_table"), seed=0
        )
        queries = [
            results["estimates/share"].groupby("state").mean(),
            distvote.summarize(vbr.share(results, ["state", "educ"])),
            vbr.racial_gap(results, "region"),
            vbr.variance_explained(results),
            vbr.electorate(results),
            recalibrated,
        ]
        assert scheduler.computations == 0
        assert all(dask.is_dask_collection(query) for query in queries)
        one.compute()
        one_district, scheduler.tasks = scheduler.tasks, 0
        results["cells/share"].sel(calibration="two-way").sum().compute()
        assert 0 < one_district < scheduler.tasks / 2
    stored = results["estimates/share"].sel(calibration="one-way")
    np.testing.assert_allclose(recalibrated["share"].sel(calibration="one-way"), stored, atol=1e-9)


def test_the_store_opens_in_plain_xarray_and_arviz(folder):
    import arviz

    tree = xr.open_datatree(folder / "results.zarr", engine="zarr")
    assert tree["estimates/share"].dims == ("calibration", "chain", "draw", "district", "race")
    assert tree["population/adults"].dims == ("district", "race", "educ", "age", "sex", "turnout")
    assert [tree["estimates"].sizes[dim] for dim in SAMPLE] == [4, 500]
    assert "cells" not in tree
    for group in ("posterior", "population", "estimates", "shifts"):
        assert {"state", "division", "region"} <= set(tree[group].coords)
    data = arviz.from_datatree(tree) if hasattr(arviz, "from_datatree") else tree
    assert arviz.rhat(data, var_names="fixed")["fixed"].max() < 1.05


@pytest.mark.parametrize("table", KIND.tables)
def test_every_table_exports(results, table):
    rows = distvote.export(results, table)
    assert len(rows) > 2
    assert rows.notna().any().all()


def test_export_prints_the_state_table(results, folder):
    printed = command("export", folder / "results.zarr", "--by", "state,race").stdout
    row = pd.read_csv(io.StringIO(printed), index_col=["state", "race"]).loc["WI", "Black"]
    own = results["estimates"].to_dataset().sel(calibration="two-way", race="Black").compute()
    own = own.isel(district=own["state"] == "WI")
    draws = own["share"].weighted(own["voters"]).mean("district").values
    expected = [draws.mean(), draws.std(ddof=1), *np.quantile(draws, [0.1, 0.9])]
    np.testing.assert_allclose(
        row[["mean", "sd", "lower", "upper"]].astype(float), expected, rtol=1e-6
    )


def test_export_takes_names_and_labels_as_users_type_them(results, folder):
    typed = ["--by", "Race", "--by", "sex", "--where", "State=wisconsin", "--where", "race=BLACK"]
    table = pd.read_csv(io.StringIO(command("export", folder / "results.zarr", *typed).stdout))
    clean = distvote.export(results, by=["race", "sex"], where={"state": "WI", "race": "Black"})
    pd.testing.assert_frame_equal(table, clean, check_dtype=False)
    assert set(distvote.export(results, where={"district": "wi1"})["district"]) == {"WI-01"}


def test_a_query_refuses_what_is_not_its_results(folder):
    for other in (str(folder / "results.zarr"), distvote.open("storage/v1/logisticc.zarr")):
        with pytest.raises(distvote.InputError, match="not the results of a vote-by-race job"):
            vbr.share(other)


def test_a_rerun_does_only_what_is_missing_and_new_targets_refit_nothing(copy):
    store = copy / "results.zarr"
    before = unit_times(store)
    distvote.run(copy / "job.toml", store=store, progress=False)
    assert unit_times(store) == before

    (copy / "targets.csv").write_text("race,rep_share\nBlack,0.4\n")
    results = distvote.run(copy / "job.toml", store=store, progress=False)
    assert "Black is far from the survey" in " ".join(results.attrs["findings"])
    redone = {name for name, time in unit_times(store).items() if before.get(name) != time}
    assert not any("population" in name or "round 1" in name for name in redone)
    assert abs(vbr.share(results, "race").sel(race="Black") - 0.4).max() < 1e-8


@pytest.mark.parametrize(
    ("targets", "setting", "words"),
    [
        ("White,0.97", "seed=2016", ["targets.csv", "0.97 for White", "out of reach"]),
        ("White,59", "seed=2016", ["targets.csv", "59"]),
        ("Black,0.1", "seed=1", ["discard", "seed was 2016 and is 1", "--refit"]),
        ("Black,0.1", "model.formula='(1 + income | district)'", ["income"]),
        ("Black,0.1", "targets[0].se=2", ["targets.0.se is 2"]),
        ("Black,0.1", "sampling.chain=2", ["sampling.chain", "chains"]),
    ],
)
def test_bad_input_exits_2_and_leaves_the_store_untouched(copy, targets, setting, words):
    (copy / "targets.csv").write_text(f"race,rep_share\n{targets}\n")
    store = copy / "results.zarr"
    before = contents(store)
    finished = command("run", copy / "job.toml", "--store", store, "--set", setting)
    assert finished.returncode == 2
    assert all(word in finished.stderr for word in words), finished.stderr
    assert "Traceback" not in finished.stderr
    assert "Sampling" not in finished.stderr
    assert contents(store) == before


def test_check_never_imports_numba(folder):
    script = "import distvote, sys; distvote.check(sys.argv[1]); sys.exit('numba' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", script, folder / "job.toml"], check=False).returncode
        == 0
    )


def test_the_prior_predictive_check_widens_with_the_prior(folder, tmp_path):
    spreads = []
    for scale in (0.1, 1.0):
        prior = {"model.prior_only": True, "model.scale_sd": scale, "model.coefficient_sd": scale}
        results = distvote.run(
            folder / "job.toml",
            store=tmp_path / f"{scale}",
            overrides=QUICK | prior,
            progress=False,
        )
        shares = results["estimates/share"].compute()
        assert shares["calibration"].values.tolist() == ["none"]
        assert abs(shares.mean() - 0.5) < 0.15
        spreads.append(shares.std(SAMPLE).mean())
    assert spreads[1] > 2.5 * spreads[0]


@pytest.mark.parametrize(
    "name", ["ny2018", "ga2016", pytest.param("us2016", marks=pytest.mark.long)]
)
@pytest.mark.slow
def test_the_real_jobs_run_unchanged(name, tmp_path):
    results = distvote.run(shared(f"jobs/{name}.toml"), store=tmp_path / "store", progress=False)
    assert distvote.status(tmp_path / "store").convergence["vote model"].converged
    assert abs(vbr.share(results, "district") - results["constant_data/result"]).max() < 1e-8
