"""Derived quantities against plain loops and least squares."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distvote import InputError
from distvote import vote_by_race as vbr

DRAW = {"chain": 1, "draw": 7}


@pytest.fixture(scope="module")
def results():
    return vbr.example_results()


@pytest.fixture(scope="module")
def cells(results):
    return (
        results["cells"]
        .to_dataset()
        .sel(calibration="two-way", **DRAW)
        .to_dataframe()
        .reset_index()
    )


def mean_by(cells, by):
    sums = cells.assign(yes=cells["share"] * cells["voters"]).groupby(by)[["yes", "voters"]].sum()
    return xr.DataArray.from_series(sums["yes"] / sums["voters"])


def assert_same(ours, expected):
    ours = ours.sel(DRAW).reset_coords(drop=True).compute()
    np.testing.assert_allclose(ours, expected.reindex_like(ours).transpose(*ours.dims), atol=1e-10)


@pytest.mark.parametrize(
    "by",
    [["race"], ["state"], ["district", "race"], ["sex", "region"], ["race", "sex", "division"]],
)
def test_a_share_is_the_weighted_mean_of_its_cells(results, cells, by):
    assert_same(vbr.share(results, by), mean_by(cells, by))
    some = cells[cells["state"].isin(["TX", "NY"]) & (cells["sex"] == "Male")]
    assert_same(vbr.share(results, by, {"state": ["TX", "NY"], "sex": "Male"}), mean_by(some, by))


def test_gaps_are_white_less_others(results, cells):
    gaps = vbr.racial_gap(results, "state")
    white = mean_by(cells[cells["race"] == "White"], "state")
    assert_same(
        gaps.sel(versus="non-White"), white - mean_by(cells[cells["race"] != "White"], "state")
    )
    assert_same(gaps.sel(versus="Black"), white - mean_by(cells[cells["race"] == "Black"], "state"))


def test_the_gaps_distribution_is_taken_within_draws(results):
    gaps = vbr.racial_gap(results).sel(versus="Hispanic").compute()
    found = vbr.gap_distribution(results).sel(versus="Hispanic", quantile=0.5).compute()
    np.testing.assert_allclose(found["by_draw"], gaps.median("district"))
    np.testing.assert_allclose(found["of_means"], gaps.mean(["chain", "draw"]).median())


@pytest.mark.parametrize("sexes", [["Female", "Male"], ["Male"]])
def test_kappa_equals_sequential_least_squares(results, cells, sexes):
    cells = cells[cells["sex"].isin(sexes)]
    table = cells.assign(yes=cells["share"] * cells["voters"])
    table = (
        table.groupby(["race", "region", "state", "district"])[["yes", "voters"]]
        .sum()
        .reset_index()
    )
    root, shares = np.sqrt(table["voters"].to_numpy()), (table["yes"] / table["voters"]).to_numpy()

    def unexplained(sources):
        design = np.column_stack(
            [np.ones(len(table)), *(pd.get_dummies(table[s]) for s in sources)]
        )
        fitted = design @ np.linalg.lstsq(design * root[:, None], shares * root)[0]
        return (((shares - fitted) * root) ** 2).sum()

    kappa = vbr.variance_explained(results, {"sex": sexes}).sel(DRAW).compute()
    places = ["region", "state", "district"]
    for order, sources in {"race first": ["race", *places], "race last": [*places, "race"]}.items():
        left = np.array([unexplained(sources[:count]) for count in range(5)] + [0])
        found = kappa.sel(order=order, source=[*sources, "rest"])
        np.testing.assert_allclose(found, -np.diff(left) / left[0], atol=1e-9)


def test_calibration_effects_compare_posterior_means(results):
    shares = results["estimates/share"].sel(race="Black").compute()
    before, after = (
        shares.sel(calibration=name).values.reshape(-1, 12) for name in ("none", "two-way")
    )
    found = vbr.calibration_effects(results).sel(step="none to two-way", race="Black").compute()
    moved = after.mean(axis=0) - before.mean(axis=0)
    assert found["mean_difference"] == pytest.approx(moved.mean())
    assert found["rms_difference"] == pytest.approx(np.sqrt(np.mean(moved**2)))
    assert found["se_after"] == pytest.approx(after.std(axis=0, ddof=1).mean())


def test_the_electorate_is_a_part_of_its_area(results, cells):
    parts = vbr.electorate(results, ["state", "race"], {"race": "Black"})["electorate"]
    black = cells[cells["race"] == "Black"].groupby("state")["voters"].sum()
    np.testing.assert_allclose(parts.squeeze(), black / cells.groupby("state")["voters"].sum())


def in_year(results, year):
    dated = results.copy()
    dated.attrs = {"job": {"geography": "congress", "year": year}}
    return dated


def test_change_leaves_out_redrawn_states_and_pairs_independent_draws(results):
    found = vbr.change(in_year(results, 2022), in_year(results, 2024)).compute()
    assert set(found["state"].values) == {"TX", "WI"}
    np.testing.assert_allclose(found.mean(["chain", "draw"]), 0, atol=1e-12)
    spread = vbr.share(results).std(["chain", "draw"]).sel(district=found["district"])
    np.testing.assert_allclose(found.std(["chain", "draw"]), np.sqrt(2) * spread, rtol=0.15)
    with pytest.raises(InputError, match="no district in common"):
        vbr.change(in_year(results, 2020), in_year(results, 2022))
    with pytest.raises(InputError, match="known only"):
        vbr.change(results, results)


def test_change_takes_the_fullest_calibration_that_both_have(results):
    fewer = results.isel(calibration=[0, 1])
    found = vbr.change(fewer, results, "race", redrawn=[]).mean(["chain", "draw"]).compute()
    assert found["calibration"] == "one-way"
    np.testing.assert_allclose(found, 0, atol=1e-12)


def test_simple_estimates_follow_their_formulas():
    rng = np.random.default_rng(0)
    covariates = pd.DataFrame(
        {"result": rng.uniform(0.3, 0.7, 21)}, index=[f"d{i}" for i in range(21)]
    )
    district = rng.integers(20, size=1500)
    chance = (covariates["result"].to_numpy() + rng.normal(0, 0.15, 21))[district]
    survey = pd.DataFrame(
        {"district": covariates.index[district], "race": "W", "weight": rng.gamma(4, size=1500)}
    )
    survey["outcome"] = (rng.random(1500) < chance).astype(int)
    found = (
        vbr.simple_estimates(survey, covariates, ["W"], weight="weight").squeeze().to_dataframe()
    )

    groups = survey.groupby("district")
    direct = groups.apply(lambda rows: np.average(rows["outcome"], weights=rows["weight"]))
    count = groups.size()
    noise = (count * direct * (1 - direct)).sum() / (count - 1).sum() / count
    line = np.polyfit(covariates["result"][direct.index], direct, 1)
    fitted = pd.Series(np.polyval(line, covariates["result"]), covariates.index)
    between = ((direct - fitted) ** 2).sum() / 18 - noise.mean()
    shrinkage = ((1 / between) / (1 / between + 1 / noise)).reindex(fitted.index, fill_value=1)
    pooled = (1 - shrinkage) * direct.reindex(fitted.index, fill_value=0) + shrinkage * fitted
    assert between > 0
    np.testing.assert_allclose(found["direct"][direct.index], direct)
    np.testing.assert_allclose(found["direct_se"][direct.index], np.sqrt(noise))
    np.testing.assert_allclose(found["partial_pooling"], pooled[found.index])


def test_an_unknown_grouping_lists_the_valid_ones(results):
    with pytest.raises(InputError, match="region, division, state, district, race, sex"):
        vbr.share(results, "county")
