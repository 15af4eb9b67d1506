"""Reconciling precincts, the simple estimators and the polarization table."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from distvote.ecological import (
    bounds,
    goodman_regression,
    homogeneous_precincts,
    polarization,
    simulate_precincts,
    tabulate_precincts,
)
from distvote.ecological.methods.simulate import CONTESTS, GROUPS
from distvote.errors import InputError


def tabulate(groups, choices, total=None, district=None):
    total, district = (None if c is None else pd.Series(c) for c in (total, district))
    return tabulate_precincts(pd.DataFrame(groups), pd.DataFrame(choices), total, district)


def test_each_rule_is_applied_and_counted():
    found = tabulate(
        {"A": [60, 30, 0, 0, 51], "B": [20, 10, 0, 0, 50]},
        {"D": [10.6, 60, 0, 5, 50], "R": [20.7, 40, 0, 0, 50]},
        total=[100, 50, 0, 0, 100],
    )
    assert found.precinct.values.tolist() == [0, 1, 4]
    np.testing.assert_allclose(
        found.people, [[60, 20, 20], [60, 20, 20], [50.495, 49.505, 0]], 1e-5
    )
    assert found.votes.values.tolist() == [[10, 21, 69], [60, 40, 0], [50, 50, 0]]
    assert found.left_out == {"empty precinct": 1, "votes but no people": 1}
    assert list(found.adjusted.values()) == [1, 1, 1, 2, 1]


def test_remainders_join_listed_ones_and_are_omitted_when_empty():
    assert tabulate({"A": [10]}, {"D": [10]}).sizes == {"precinct": 1, "group": 1, "choice": 1}
    found = tabulate({"A": [5], "Other": [2]}, {"D": [4], "None": [1]}, total=[10])
    assert found.people[0].to_pandas().to_dict() == {"A": 5, "Other": 5}
    assert found.votes[0].to_pandas().to_dict() == {"D": 4, "none": 6}


@pytest.mark.parametrize(
    ("groups", "choices", "total", "message"),
    [
        ({"A": [50, 70], "B": [50, 40]}, {"D": [1, 9]}, [100, 100], "precinct 1 sum to 110"),
        ({"A": [50]}, {"D": [-1]}, None, "Precinct 0 has -1.0 for D"),
        ({"A": [np.nan]}, {"D": [1]}, [5], "nan for A"),
        ({"A": [0.4] * 5, "B": [0.5] * 5}, {"D": [70] * 5}, [300] * 5, "groups .* like shares"),
        ({"A": [300] * 5}, {"D": [45] * 5, "R": [55] * 5}, None, "choices .* like shares"),
        ({"A": [300] * 5}, {"D": [41.9] * 5, "R": [54.2] * 5}, None, "choices .* like shares"),
        ({"A": [5]}, {"D": [0]}, None, "No precinct has both"),
    ],
)
def test_impossible_counts_are_refused(groups, choices, total, message):
    with pytest.raises(InputError, match=message):
        tabulate(groups, choices, total)


@given(st.lists(st.lists(st.integers(1, 3), min_size=6, max_size=6), min_size=1, max_size=2))
def test_bounds_are_the_extremes_over_every_possible_table(cells):
    tables = np.array(cells).reshape(-1, 2, 3) - [[0, 1, 1], [1, 0, 0]]
    people, votes = tables.sum(axis=2), tables.sum(axis=1)
    possible = [
        [row for row in product(*map(range, cast + 1)) if sum(row) == size]
        for size, cast in zip(people[:, 0], votes, strict=True)
    ]
    totals = np.array([np.sum(rows, axis=0) for rows in product(*possible)])
    voting = totals[totals[:, :2].any(axis=1)]
    shares, of_voters = totals[:, 0] / totals.sum(axis=1), voting[:, 0] / voting[:, :2].sum(axis=1)

    precincts = tabulate(people, {"D": votes[:, 0], "R": votes[:, 1]})
    found = bounds(precincts).sel(group=0, choice="D", district="all")
    names = ["lower", "upper", "lower_of_voters", "upper_of_voters"]
    expected = [shares.min(), shares.max(), of_voters.min(), of_voters.max()]
    np.testing.assert_allclose(found[names].to_dataarray(), expected)


def test_goodman_regression_is_least_squares_in_each_district():
    rng = np.random.default_rng(0)
    first, votes = rng.integers(1, 200, (2, 20))
    district = ["x"] * 12 + ["y"] * 8
    precincts = tabulate({"A": first, "B": 200 - first}, {"D": votes}, district=district)
    found = goodman_regression(precincts).sel(district="y", choice="D")
    line = stats.linregress(first[12:] / 200, votes[12:] / 200)
    np.testing.assert_allclose(found.share, [line.intercept + line.slope, line.intercept])
    assert found.se.sel(group="B") == pytest.approx(line.intercept_stderr)


def test_goodman_regression_is_nan_where_precincts_are_all_alike():
    precincts = tabulate({"A": [30, 60, 90], "B": [10, 20, 30]}, {"D": [5, 40, 70]})
    assert goodman_regression(precincts).share.isnull().all()


def test_homogeneous_precincts_start_at_the_threshold_and_pool_votes():
    precincts = tabulate({"A": [90, 300, 89], "B": [10, 0, 11]}, {"D": [10, 90, 80]})
    found = homogeneous_precincts(precincts).sel(district="all", choice="D")
    assert found.precincts.values.tolist() == [2, 0]
    np.testing.assert_allclose(found.share, [0.25, np.nan])


def test_polarization_among_three_choices():
    rng = np.random.default_rng(0)
    draws = np.stack([rng.dirichlet(a, 4000) for a in ([90, 5, 5], [30, 35, 5])], axis=1)
    labels = {"draw": range(4000), "group": ["latino", "non_latino"], "choice": ["X", "Y", "Z"]}
    table = polarization(xr.DataArray(draws, labels), interval=0.9).set_index("group")
    assert table.preferred.to_dict() == {"latino": "X", "non_latino": "Y"}
    assert table.gap.tolist() == pytest.approx([0.9 - 30 / 70, 0.5 - 0.05], abs=0.005)
    assert table.support_lower["latino"] == pytest.approx(stats.beta(90, 10).ppf(0.05), abs=0.004)
    differ = stats.beta(30, 35).cdf(0.5)
    assert table.probability_differ.tolist() == pytest.approx([differ] * 2, abs=0.025)


def test_a_lone_group_has_a_preference_and_no_gap():
    draws = xr.DataArray([[[0.3, 0.7]]] * 2, {"draw": [0, 1], "group": ["A"], "choice": ["D", "R"]})
    row = polarization(draws).iloc[0]
    assert row.preferred == "R"
    assert row[["versus", "gap", "probability_differ"]].isna().all()


def test_the_simulators_truth_adds_up_to_its_returns_and_lies_within_the_bounds():
    returns = simulate_precincts(3)
    table = returns.table
    groups, choices = (
        pd.DataFrame({name: table[column] for name, column in columns.items()})
        for columns in (GROUPS, CONTESTS["Governor"])
    )
    precincts = tabulate_precincts(groups, choices, table.vap, table.cd)
    truth = returns.truth.sel(contest="Governor", choice=list(choices))
    votes = (truth.share * precincts.people.groupby("district").sum()).sum("group")
    np.testing.assert_allclose(votes, choices.groupby(table.cd).sum())
    found = bounds(precincts)
    assert (found.lower_of_voters <= truth.share_of_voters).all()
    assert (truth.share_of_voters <= found.upper_of_voters).all()
