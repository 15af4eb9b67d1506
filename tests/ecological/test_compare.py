"""`compare`, on small stores whose answers can be worked out by hand."""

import io

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import distvote
from distvote.errors import InputError
from tests.ecological.test_job import PRECINCTS, job, run
from tests.helpers import command

DISTRICTS = ["NC-01", "NC-02", "VA-01"]
RACES = ["White", "Black", "Hispanic", "Other"]
SHARES = np.array([[0.6, 0.1, 0.3, 0.4], [0.7, 0.05, 0.2, 0.5], [0.5, 0.15, 0.4, 0.3]])
VOTERS = np.array([[60, 30, 7, 3], [160, 20, 12, 8], [40, 40, 16, 4]], float)
NOISE = xr.DataArray(np.tile([-0.01, 0.01], (2, 50)), dims=("chain", "draw"))
SD = NOISE.std(ddof=1).item()


def survey(shares=SHARES, districts=DISTRICTS, geography="congress", **attributes):
    """Calibration adds 0.05 to every share."""
    labels = {"district": districts, "race": RACES}
    shift = xr.DataArray([-0.05, 0], {"calibration": ["none", "two-way"]})
    estimates = xr.Dataset(
        {
            "share": shift + NOISE + xr.DataArray(shares, labels),
            "voters": xr.DataArray(VOTERS, labels),
        },
        {"state": ("district", [label[:2] for label in districts])},
    )
    outcome = {"yes": ["Ann Lee (Republican)"], "no": ["Bo Diaz (Democrat)"]}
    spec = {"geography": geography, "survey": {"outcome": outcome}, "results": None}
    root = xr.Dataset(attrs={"kind": "vote-by-race", "job": spec, **attributes})
    return xr.DataTree.from_dict({"/": root, "estimates": estimates})


def precincts(choices=("Democratic", "Republican", "Green"), groups=("White", "Latino", "other")):
    """The survey's electorate, with Black voters in `other`, a third choice and half abstaining."""
    members = np.array([[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 0, 1]])
    voters = VOTERS @ members
    second = (SHARES * VOTERS) @ members / voters
    share = np.stack([0.4 * (1 - second), 0.4 * second, 0 * second + 0.1, 0 * second + 0.5], -1)
    labels = {"district": DISTRICTS, "group": list(groups), "choice": [*choices, "none"]}
    share = xr.DataArray(share, labels)
    people = share.isel(choice=0, drop=True).copy(data=voters / 0.4)
    tables = {
        "estimates": {"share": 0 * NOISE + share, "people": people},
        "counts": {"votes": (share * people).sum("group"), "precincts": 10 + 0 * people[:, 0]},
        "homogeneous": {"precincts": people.copy(data=[[0, 0, 0], [6, 0, 0], [2, 0, 0]])},
    }
    tables["counts"]["precincts"] = tables["counts"]["precincts"].drop_vars("group")
    tree = {name: xr.Dataset(t).expand_dims(contest=["Senate"]) for name, t in tables.items()}
    spec = {"geography": "congress", "precincts": {"district": "cd"}}
    return xr.DataTree.from_dict(
        {"/": xr.Dataset(attrs={"kind": "ecological", "job": spec})} | tree
    )


def known(shares=SHARES, column="share"):
    return xr.DataArray(shares, {"cd": DISTRICTS, "race": RACES}).to_dataframe(column).reset_index()


def test_statistics_by_group():
    shift = np.array([[0.1], [0.0], [-0.04]])
    white = distvote.compare(survey(SHARES + shift), survey()).groups.iloc[0]
    assert white.mean_difference == pytest.approx(0.02)
    assert white.rms_difference == pytest.approx(np.sqrt(0.0116 / 3))
    assert white.correlation == pytest.approx(np.corrcoef([0.7, 0.7, 0.46], SHARES[:, 0])[0, 1])
    assert white.significant == pytest.approx(2 / 3)  # 0.04 / (√2 · 0.01) is 2.8


def test_two_calibrations_of_one_store():
    found = distvote.compare(survey(), survey(), calibration=("two-way", "none"))
    np.testing.assert_allclose(found.matches.t, 0.05 / (SD * 2**0.5))
    assert found.sizes.set_index("size").n.to_dict() == {
        "0 to 5%": 3,
        "5 to 10%": 3,
        "10 to 25%": 1,
        "25 to 50%": 3,
        "50 to 75%": 1,
        "75 to 100%": 1,
    }
    gap = found.gaps.set_index(["gap", "under"]).loc["White minus non-White", "A"]
    expected = SHARES[:, 0] - np.average(SHARES[:, 1:], 1, VOTERS[:, 1:])
    assert [gap["mean"], gap["median"]] == pytest.approx([expected.mean(), np.median(expected)])


@pytest.mark.parametrize("choice", [None, "democratic"])
def test_precincts_and_a_survey_meet_on_the_same_side_voters_and_groups(choice):
    for pair in (precincts(), survey()), (survey(), precincts()):
        found = distvote.compare(*pair, choice=choice)
        assert len(found.matches) == 3 * 4
        np.testing.assert_allclose(found.matches.difference, 0, atol=1e-12)
        assert found.matches.mean_a[0] == pytest.approx(0.4 if choice else 0.6)
        bands = found.homogeneous.set_index("homogeneous").n.to_dict()
        assert bands == {"none": 7, "10 to 25%": 1, "50 to 100%": 1}


def test_choices_that_the_survey_does_not_name_must_be_given():
    unnamed = precincts(["X", "Y", "Z"])
    with pytest.raises(InputError, match="--choice"):
        distvote.compare(unnamed, survey())
    with pytest.raises(InputError, match="--versus"):
        distvote.compare(unnamed, survey(), choice="Y")
    found = distvote.compare(unnamed, survey(), choice="Y", versus="X")
    np.testing.assert_allclose(found.matches.difference, 0, atol=1e-12)


def test_pooling_uses_only_the_districts_that_both_have():
    other = survey(districts=["NC-01", "NC-02", "NC-03"])
    found = distvote.compare(survey(), other, by="state").matches
    assert found.state.unique().tolist() == ["NC"]
    assert [found.mean_a[0], found.mean_b[0]] == pytest.approx([(36 + 112) / 220] * 2)
    kept = distvote.compare(survey(), survey(), without=["va", "NC-01"]).matches
    assert kept.district.unique().tolist() == ["NC-02"]


def test_pooling_leaves_out_districts_where_the_contest_was_not_held():
    partial = precincts().map_over_datasets(
        lambda group: group.where(group.district != "NC-02") if group else group
    )
    found = distvote.compare(partial, survey(), by="all").matches
    assert [found.mean_a[0], found.mean_b[0]] == pytest.approx([56 / 100] * 2)


def test_known_values_give_bias_error_and_coverage():
    table = known(SHARES + np.array([[0.005], [-0.005], [0.03]]))
    table = table.assign(cd=table.cd.str.replace("-0", " "), share=table.share * 100)
    white = distvote.compare(survey(), table).groups.iloc[0]
    assert [white.bias, white.coverage] == pytest.approx([-0.01, 2 / 3])
    assert white.rmse == pytest.approx(np.sqrt(0.00095 / 3))


def test_a_columns_name_says_whose_share_it_is():
    found = distvote.compare(survey(), known(1 - SHARES, "dem_share"))
    np.testing.assert_allclose(found.matches.difference, 0, atol=1e-12)
    assert "shares of Bo Diaz" in found.notes[0]
    assert "run against each other" in distvote.compare(survey(), known(1 - SHARES)).notes[-1]


def test_published_figures_by_state_or_for_the_nation():
    groups = ["white", "Non-white", "All voters", "Asian", "Other"]
    table = pd.DataFrame({"race": groups, "share": 0.5, "se": 0.02})
    found = distvote.compare(survey(), table.assign(state="North Carolina"))
    assert found.matches.group.tolist() == ["White", "Non-white", "All voters"]
    assert found.matches.mean_a.tolist() == pytest.approx([148 / 220, 13.7 / 80, 161.7 / 300])
    assert found.matches.t[0] == pytest.approx((148 / 220 - 0.5) / np.hypot(SD, 0.02))
    assert "'Asian', 'Other'" in found.notes[-1]
    assert distvote.compare(survey(), table).matches.mean_a[0] == pytest.approx(168 / 260)


def test_a_fit_that_has_not_converged_is_named():
    failing = survey(convergence={"fit": {"rhat": 1.3, "rhat_of": "x", "ess": 9, "ess_of": "x"}})
    assert "NOT converged" in str(distvote.compare(survey(), failing))


@pytest.mark.parametrize(
    ("other", "options", "message"),
    [
        (survey(districts=["TX-01", "TX-02", "TX-03"]), {}, "no district in common"),
        (survey(geography="state-upper"), {}, "same map"),
        (survey(), {"calibration": "one-way"}, "no calibration 'one-way'"),
        (survey(), {"contest": "Senate"}, "Neither side has contests"),
        (survey(), {"by": "county"}, "Cannot compare by 'county'"),
        (survey(), {"without": ["TX"]}, "no place 'TX'"),
        (precincts(groups=["Old", "Young", "other"]), {}, "no group in common"),
        (pd.concat([known(), known()]), {}, "repeats the district and group"),
        (known(column="x"), {}, "--column"),
        (known(SHARES - 0.08), {}, "not a proportion"),
        (known().assign(choice="none"), {}, "shares of all people"),
        (xr.DataTree(xr.Dataset(attrs={"kind": "logisticc"})), {}, "no estimates by group"),
        ("missing.zarr", {}, "does not exist"),
    ],
)
def test_what_cannot_be_compared_is_refused(other, options, message):
    with pytest.raises(InputError, match=message):
        distvote.compare(survey(), other, **options)


def test_the_command_reads_stores_and_their_exports(tmp_path):
    here, elsewhere, exported = tmp_path / "a.zarr", tmp_path / "b.zarr", tmp_path / "a.csv"
    distvote.export(run(job(), here)).to_csv(exported, index=False)
    done = command("compare", here, exported, "--choice", "D", "--table", "matches")
    table = pd.read_csv(io.StringIO(done.stdout))
    assert len(table) == 2 * 3
    np.testing.assert_allclose(table.difference, 0, atol=1e-9)
    assert "choice D" in done.stderr
    known = exported.read_bytes()
    assert command("compare", here, exported, "--choice", "D", "-o", exported).returncode == 2
    assert exported.read_bytes() == known

    run(job(PRECINCTS.assign(cd="TX-01")), elsewhere)
    done = command("compare", here, elsewhere)
    assert (done.returncode, done.stdout) == (2, "")
    assert "no district in common" in done.stderr
