"""Calibration against SciPy's root finder, and the identities that it must satisfy."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit, logit

from distvote import InputError
from distvote.inference.summary import SAMPLE
from distvote.vote_by_race.methods.calibration import calibrate_draws, carry_shifts
from distvote.vote_by_race.methods.cells import with_cells
from distvote.vote_by_race.methods.constraints import constraints
from distvote.vote_by_race.methods.solver import Solver

LABELS = {"race": ["White", "Black", "Other"], "educ": ["Low", "High"]}
DISTRICTS = {"district": list("123456"), "state": ("district", list("AAABBB"))}
DESIGN = xr.DataArray(np.eye(6).reshape(3, 2, 6), {**LABELS, "predictor": list("abcdef")})


class Election:
    """A true election, and draws that are wrong about it."""

    def __init__(self, seed, draws=3, error=1.0):
        rng = np.random.default_rng(seed)
        dims = ("district", *LABELS)
        self.voters = xr.DataArray(rng.gamma(2, 500, (6, 3, 2)), DISTRICTS | LABELS, dims)
        logits = rng.normal(size=(6, 6))
        self.truth = self.voters.copy(data=expit(logits).reshape(6, 3, 2))
        yes = (self.truth * self.voters).sum(list(LABELS))
        self.returns = xr.Dataset({"yes": yes, "no": self.voters.sum(list(LABELS)) - yes})
        labels = {"chain": [0], "draw": range(draws), "district": DISTRICTS["district"]}
        values = logits + rng.normal(0, error, (1, draws, 6, 6))
        self.coefficients = xr.DataArray(values, {**labels, "predictor": list("abcdef")})

    def pooled(self, shares, *by):
        table = xr.Dataset({"yes": shares * self.voters, "all": self.voters}).to_dataframe()
        sums = table.groupby(list(by), sort=False)[["yes", "all"]].sum()
        return sums["yes"] / sums["all"]

    def targets(self, *by, se=0.0):
        return self.pooled(self.truth, *by).rename("share").reset_index().assign(se=se)

    def calibrate(self, *targets, results=True, coefficients=None):
        known = constraints(DESIGN, self.voters, self.returns if results else None, targets)
        Solver(known).check_reach()
        coefficients = self.coefficients if coefficients is None else coefficients
        shifts, estimates = calibrate_draws(coefficients, known, seed=1)
        groups = {"constant_data": known, "shifts": shifts, "estimates": estimates}
        posterior = coefficients.to_dataset(name="coefficients")
        return with_cells(xr.DataTree.from_dict(groups | {"posterior": posterior}))

    def cells(self, results, calibration="two-way"):
        return results["cells/share"].sel(calibration=calibration, chain=0, draw=0).compute()


def test_cells_are_shifted_and_not_their_mean():
    design = xr.DataArray(np.eye(2), {"sex": ["F", "M"], "predictor": ["a", "b"]})
    voters = xr.DataArray([[5, 5]], {"district": ["1"], "sex": ["F", "M"]})
    returns = xr.Dataset({"yes": ("district", [6]), "no": ("district", [4])}, {"district": ["1"]})
    labels = {"chain": [0], "draw": [0], "district": ["1"], "predictor": ["a", "b"]}
    coefficients = xr.DataArray([[[logit([0.1, 0.9])]]], labels)
    shifts, _ = calibrate_draws(coefficients, constraints(design, voters, returns), seed=0)
    assert shifts["district_shift"].sel(calibration="one-way").item() == pytest.approx(
        1.034, abs=5e-4
    )


@given(st.integers(0, 10_000), st.sampled_from([0.3, 1, 5]))
def test_two_way_shifts_equal_scipys_root(seed, error):
    election = Election(seed, draws=1, error=error)
    targets = election.targets("race")[:2]
    results = election.calibrate(targets)
    logits, weights = election.coefficients.values.reshape(6, 3, 2), election.voters.values

    def misses(shifts):
        votes = weights * expit(logits + shifts[:6, None, None] + np.r_[shifts[6:], 0][:, None])
        by_race = votes.sum(axis=(0, 2)) - weights.sum(axis=(0, 2)) * np.r_[targets["share"], 0]
        return np.r_[votes.sum(axis=(1, 2)) - election.returns["yes"].values, by_race[:2]] / 1e3

    root = optimize.least_squares(misses, np.zeros(8), xtol=1e-15, ftol=1e-15, gtol=1e-15).x
    ours = [
        results["shifts/district_shift"].sel(calibration="two-way"),
        results["shifts/target_shift"],
    ]
    np.testing.assert_allclose(np.concatenate([a.values.ravel() for a in ours]), root, atol=1e-5)


@pytest.mark.parametrize("results", [True, False])
@pytest.mark.parametrize(
    "tables",
    [
        [("race",)],
        [("state", "race"), ("educ",)],
        [("race",), ("state", "race"), ("race", "educ")],
        [("district", "race")],
    ],
)
def test_any_consistent_tables_are_reproduced_by_cells_and_estimates(tables, results):
    election = Election(1)
    found = election.calibrate(*(election.targets(*by) for by in tables), results=results)
    cells = election.cells(found)
    for by in tables + [("district",)] * results:
        np.testing.assert_allclose(
            election.pooled(cells, *by), election.pooled(election.truth, *by), atol=1e-8
        )
    pooled = found["cells/share"].weighted(election.voters).mean("educ")
    np.testing.assert_allclose(pooled, found["estimates/share"], atol=1e-12)
    assert ("one-way" in pooled["calibration"]) == results


def test_targets_for_every_group_move_by_one_common_shift():
    election = Election(2)
    targets = election.targets("race")
    targets["share"] += [0.02, -0.01, 0.03]
    results = election.calibrate(targets)
    cells, used = election.cells(results), results["shifts/target_used"][0, 0].values
    moves = logit(used) - logit(targets["share"].values)
    assert moves[0] < -0.01
    np.testing.assert_allclose(moves, moves[0], atol=1e-9)
    np.testing.assert_allclose(election.pooled(cells, "race"), used, atol=1e-8)
    by_district = election.pooled(election.truth, "district")
    np.testing.assert_allclose(election.pooled(cells, "district"), by_district, atol=1e-8)


def test_noisy_targets_are_logit_normal_whatever_the_chunks():
    election = Election(3, draws=600)
    targets = election.targets("race", se=0.01)[:2]
    whole = election.calibrate(targets)
    chunked = election.calibrate(
        targets, coefficients=election.coefficients.chunk(draw=70, district=2)
    )
    xr.testing.assert_identical(
        whole["estimates"].to_dataset(), chunked["estimates"].to_dataset().compute()
    )
    used, stated = whole["shifts/target_used"][0, :, 0], targets["share"][0]
    expected = stats.norm(logit(stated), 0.01 / (stated * (1 - stated)))
    assert stats.kstest(logit(used), expected.cdf).pvalue > 0.01
    reached = whole["estimates/share"].sel(calibration="two-way", race="White")
    weights = election.voters.sel(race="White").sum("educ")
    np.testing.assert_allclose(reached.weighted(weights).mean("district")[0], used, atol=1e-8)


def test_targets_drawn_out_of_reach_are_redrawn():
    election = Election(4, draws=100)
    shifts = election.calibrate(election.targets("race", se=0.25)[:2])["shifts"]
    assert shifts["redraws"].sum() > 5
    assert ((shifts["remainder"] > 0) & (shifts["remainder"] < 1)).all()


def test_a_group_absent_from_a_district_has_no_share():
    election = Election(5)
    election.voters[0, 1] = 0
    shares = election.calibrate()["estimates/share"]
    assert shares.isnull().all(["calibration", "chain", "draw"]).values.sum() == 1
    assert shares[..., 0, 1].isnull().all()


def test_the_stated_range_of_a_target_is_exact():
    election = Election(6)
    election.voters.loc[{"race": "White"}] *= 8

    def calibrate(share):
        return election.calibrate(pd.DataFrame({"race": ["White"], "share": [share], "se": [0]}))

    with pytest.raises(InputError, match=r"targets\[0\]: the target of 0.95 for White") as refusal:
        calibrate(0.95)
    low, high = map(float, refusal.value.fault.rstrip(".").split("only ")[1].split(" to "))
    for inside, outside in [(low + 0.002, low - 0.002), (high - 0.002, high + 0.002)]:
        assert election.cells(calibrate(inside)).notnull().all()
        with pytest.raises(InputError, match="out of reach"):
            calibrate(outside)


@pytest.mark.parametrize(
    ("races", "shares", "message"),
    [
        (["White", "Black"], [0.93, 0.93], "leaves the voters with no target a share of -"),
        (["White", "Black", "Other"], [0.8, 0.8, 0.8], "would have to move"),
        (["White"], [59], "Give proportions"),
        (["White"], [1], "strictly between"),
        (["Martian"], [0.5], "no voters"),
        (["White", "White"], [0.5, 0.5], "one share for each"),
    ],
)
def test_impossible_targets_are_refused(races, shares, message):
    with pytest.raises(InputError, match=message):
        Election(7).calibrate(pd.DataFrame({"race": races, "share": shares, "se": 0}))


@pytest.mark.parametrize(("se", "weight_of_first"), [(0, 1), (0.005, 0.8), (0.01, 0.5)])
def test_overlapping_targets_are_weighted_by_their_precision(se, weight_of_first):
    election = Election(8, draws=400)
    first = election.targets("race", se=se)[:1]
    second = first.assign(share=first["share"] + 0.02, se=0.01)
    used = election.calibrate(first, second)["shifts/target_used"][0].values
    np.testing.assert_allclose(used[:, 0], used[:, 1], atol=1e-9)
    expected = first["share"][0] + 0.02 * (1 - weight_of_first)
    assert used.mean() == pytest.approx(expected, abs=se / 7 + 1e-8)
    assert used.std() == pytest.approx(se * np.sqrt(weight_of_first), rel=0.15, abs=1e-8)


def test_a_reference_that_is_the_outcome_itself_lends_its_whole_shift():
    election = Election(9, draws=20)
    known, reference = (
        election.calibrate(results=has)["constant_data"].to_dataset() for has in (False, True)
    )
    shift = election.calibrate()["shifts/district_shift"].sel(calibration="one-way").mean(SAMPLE)
    means = election.coefficients.mean(SAMPLE)
    np.testing.assert_allclose(carry_shifts(means, known, means, reference, shift), shift)
    np.testing.assert_allclose(carry_shifts(-means / 2, known, means, reference, shift), -shift / 2)
