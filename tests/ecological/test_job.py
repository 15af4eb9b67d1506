"""The `ecological` job, from its file to its tables."""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distvote
from distvote.ecological import simulate_precincts
from distvote.ecological.job import demo
from distvote.errors import InputError
from tests.helpers import command, shared

EXAMPLE = Path(__file__).parents[2] / "jobs/ecological.toml"
PRECINCTS = simulate_precincts(1, districts=2, precincts=20).table


def job(table=PRECINCTS, **precincts):
    groups = {"White": "white", "Black": "black"}
    return {
        "kind": "ecological",
        "precincts": {"path": table, "district": "cd", "total": "vap", "groups": groups}
        | precincts,
        "contests": [{"name": "Governor", "choices": {"R": "governor_rep", "D": "governor_dem"}}],
        "sampling": {"warmup": 30, "draws": 40},
    }


def run(job, store, **options):
    return distvote.run(job, store=store, workers=1, progress=False, **options)


@pytest.fixture(scope="module")
def two_contests(tmp_path_factory):
    """The second contest has its own file, of one district that has no Black adults."""
    own = PRECINCTS.query("cd == 'CA-02'").assign(black=0)
    spec = job(id="precinct")
    spec["contests"].append(
        {"name": "Bond", "path": own, "choices": {"=Yes": "bond_yes", "No": "bond_no"}}
    )
    store = tmp_path_factory.mktemp("ecological") / "two.zarr"
    return run(spec, store), store


def test_the_store_opens_in_plain_xarray_with_nan_only_where_labels_do_not_apply(two_contests):
    share = xr.open_datatree(two_contests[1], engine="zarr")["estimates"].share_of_voters
    assert share.dims == ("contest", "chain", "draw", "district", "group", "choice")
    assert share.state.values.tolist() == ["CA", "CA"]
    share = two_contests[0]["estimates"].share_of_voters.compute()
    filled = share.notnull().all(["chain", "draw"])
    assert filled.sel(contest="Governor", choice=["R", "D"]).all()
    assert filled.sel(contest="Bond", district="CA-02", group=["White", "other"])[:, 2:4].all()
    assert filled.sum() == 2 * 3 * 2 + 2 * 2


def test_estimates_add_up_to_the_returns(two_contests):
    results = two_contests[0]
    estimates = results["estimates"].to_dataset().sel(contest="Governor", choice="R")
    votes = (estimates.share * estimates.people).sum("group").mean(["chain", "draw"])
    np.testing.assert_allclose(votes, PRECINCTS.groupby("cd").governor_rep.sum(), rtol=0.01)


def test_precinct_means_belong_to_their_labels(two_contests):
    where = {"contest": "Governor", "choice": "R"}
    table = distvote.export(two_contests[0], "precincts", where=where)
    votes = (table.people * table.share).groupby(table.precinct).sum()
    np.testing.assert_allclose(votes, PRECINCTS.set_index("precinct").governor_rep, atol=15)


def test_pooled_shares_weigh_districts_by_their_voters(two_contests):
    results = two_contests[0]
    where = {"contest": "Governor", "group": "Black"}
    table = distvote.export(results, by=["state"], where={**where, "choice": "D"})
    black = results["estimates"].to_dataset().sel(where)
    votes = (black.share * black.people).sum("district")
    expected = votes.sel(choice="D") / votes.sel(choice=["R", "D"]).sum("choice")
    assert table.quantity.tolist() == ["share_of_voters", "share"]
    assert table["mean"][0] == pytest.approx(float(expected.mean()))
    assert table.bound_lower[0] < table["mean"][0] < table.bound_upper[0]


def test_the_polarization_table_answers_for_each_contest(two_contests):
    printed = command("export", two_contests[1], "--table", "polarization").stdout
    table = pd.read_csv(io.StringIO(printed))
    assert table.groupby("contest").size().to_dict() == {"Bond": 2, "Governor": 12}
    rows = table.query("group == 'Black' and versus == 'White'")
    assert rows.preferred.tolist() == ["D", "D"]
    assert (rows.gap_lower > 0.2).all()
    assert (rows.probability_differ > 0.95).all()
    own = distvote.export(two_contests[1], "polarization", where={"group": "Black"})
    np.testing.assert_allclose(own.gap, table.query("group == 'Black'").gap, rtol=1e-6)
    assert table.query("contest == 'Bond' and group == 'White'").preferred.item() == "'=Yes"


def test_another_order_of_rows_gives_the_same_draws(two_contests, tmp_path):
    shuffled = PRECINCTS.sample(frac=1, random_state=0)
    share = run(job(shuffled), tmp_path / "a.zarr")["estimates"].share
    same = two_contests[0]["estimates"].share.sel(contest=["Governor"], choice=share.choice)
    xr.testing.assert_equal(share, same)


def test_a_new_threshold_keeps_the_draws_and_a_new_prior_needs_refit(tmp_path):
    spec, store = job(district=None), tmp_path / "a.zarr"
    before = run(spec, store).compute()
    after = run(spec, store, overrides={"model.homogeneous": 0.6})
    assert after["estimates"].district.values.tolist() == ["all"]
    xr.testing.assert_equal(before["estimates"].share, after["estimates"].share)
    assert after["homogeneous"]["precincts"].sum() > before["homogeneous"]["precincts"].sum()
    with pytest.raises(InputError, match="--refit"):
        run(spec, store, overrides={"model.rate": 0.5})


def test_an_untidy_file_has_the_clean_ones_digest(tmp_path):
    total = PRECINCTS.sum(numeric_only=True).to_frame().T.assign(precinct="TOTAL")
    untidy = pd.concat([PRECINCTS.assign(cd=PRECINCTS.cd.str.replace("-0", "").str.lower()), total])
    untidy.iloc[::-1, ::-1].rename(columns=str.upper).to_csv(tmp_path / "p.csv", sep=";")
    found = distvote.check(job(str(tmp_path / "p.csv")))
    assert found["digest"] == distvote.check(job())["digest"]
    assert found["inputs"]["contests.0"]["left_out"] == {"total of other rows": 1}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (job(pd.concat([PRECINCTS, PRECINCTS[:1]]), id="precinct"), "P00001.* second time"),
        (job(PRECINCTS.assign(black=-1)), "column 'black': '-1' is negative"),
        (job(PRECINCTS.assign(cd="Ward 3")), 'geography = "custom"'),
        (job(groups={"A": "white", "B": "white"}), "comes twice"),
        (job(groups={"A": "whte"}), "Did you mean 'white'"),
        (job() | {"sampling": {"chains": 64, "draws": 100_000}}, "the limit is"),
    ],
)
def test_bad_input_is_named(spec, message):
    with pytest.raises(InputError, match=message):
        distvote.check(spec)


def test_groups_above_the_total_exit_2_and_name_the_precinct(tmp_path):
    table = PRECINCTS.assign(black=PRECINCTS.black.mask(PRECINCTS.index == 6, PRECINCTS.vap))
    table.to_csv(tmp_path / "p.csv", index=False)
    done = command("run", EXAMPLE, "--set", f"precincts.path='{tmp_path / 'p.csv'}'", cwd=tmp_path)
    assert done.returncode == 2
    assert "p.csv: The groups of precinct P00007 sum to" in done.stderr
    assert not (tmp_path / "ecological.zarr").exists()


def test_the_example_is_checked_without_numba(tmp_path):
    PRECINCTS.to_csv(tmp_path / "p.csv", index=False)
    script = (
        "import sys, distvote\n"
        "distvote.check(sys.argv[1], overrides={'precincts.path': sys.argv[2]})\n"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, EXAMPLE, tmp_path / "p.csv"], check=True)


@pytest.mark.slow
def test_a_district_of_the_demo_recovers_the_truth(tmp_path):
    job = demo.write_simulation(simulate_precincts(demo.SEED, districts=1), tmp_path)
    scores = demo.score_demo(run(job, tmp_path / "results.zarr"), tmp_path).set_index("group")
    assert (scores.rmse_rxc[["White", "Black"]] < 0.03).all()
    assert (scores.in_bounds == 1).all()
    found = distvote.compare(tmp_path / "results.zarr", tmp_path / "truth.csv").matches
    rmse = (found.difference**2).groupby(found.group).mean() ** 0.5
    np.testing.assert_allclose(rmse[scores.index], scores.rmse_rxc, atol=0.0006)


@pytest.mark.slow
def test_north_carolina_registration_agrees_with_other_samplers(tmp_path):
    results = run(shared("jobs/nc-registration.toml"), tmp_path / "nc.zarr")
    table = distvote.export(results, "estimators").query("quantity == 'share'").set_index("choice")
    np.testing.assert_allclose(table.rxc["Democratic"], [0.452, 0.932, 0.935], atol=0.002)
    np.testing.assert_allclose(table.sd["Democratic"], [0.004, 0.013, 0.009], atol=0.001)
    np.testing.assert_allclose(table.rxc["Republican"], [0.382, 0.022, 0.031], atol=0.002)
    assert table.goodman_outside_0_1["Democratic"].tolist() == [False, True, False]


@pytest.mark.long
def test_north_carolina_2016_converges(tmp_path):
    run(shared("jobs/nc2016.toml"), tmp_path / "nc.zarr")
    fits = distvote.status(tmp_path / "nc.zarr").convergence.values()
    assert [fit.converged for fit in fits] == [True] * 13
