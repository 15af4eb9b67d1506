import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.vote_by_race.methods.simulate import simulate_electorate


@pytest.fixture(scope="module")
def nation():
    return simulate_electorate(3, states=50, districts=435, respondents=200_000)


def test_the_seed_fixes_everything():
    first, again, other = (simulate_electorate(seed, respondents=50) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first.survey, again.survey)
    assert first.truth.identical(again.truth)
    assert not first.results.equals(other.results)


def test_the_tables_are_margins_of_the_truth(nation):
    results = nation.results.set_index("cd")
    np.testing.assert_array_equal(nation.population.groupby("cd")["count"].sum(), results.vap)
    np.testing.assert_array_equal(nation.education.groupby("cd")["count"].sum(), results.vap)
    two_party = results.rep_votes + results.dem_votes
    np.testing.assert_allclose(nation.true_share("district"), results.rep_votes / two_party)
    np.testing.assert_allclose(nation.true_share("race"), nation.targets.rep_share)
    assert ((two_party < results.total_votes) & (results.total_votes < results.vap)).all()


def test_districts_are_segregated(nation):
    people = nation.population.pivot_table("count", "cd", "race", aggfunc="sum")
    black = people.Black / people.sum(axis=1)
    assert black.median() < 0.1
    assert 10 < (black > 0.4).sum() < 60


def test_weights_mend_demographics_but_not_the_vote(nation):
    survey, adults = nation.survey, nation.truth.adults
    true = float(adults.sel(educ="HS or less").sum() / adults.sum())
    assert (survey.educ == "HS or less").mean() < true - 0.05
    weighted = np.average(survey.educ == "HS or less", weights=survey.weight)
    assert weighted == pytest.approx(true, abs=0.005)
    assert _white_error(nation) < -0.05


def test_without_nonresponse_the_survey_is_nearly_unbiased():
    assert abs(_white_error(simulate_electorate(3, respondents=200_000, nonresponse=0))) < 0.015


def _white_error(electorate):
    voters = electorate.survey.query("race == 'White' and vote in ['Republican', 'Democrat']")
    polled = np.average(voters.vote == "Republican", weights=voters.weight)
    return polled - float(electorate.true_share("race").sel(race="White"))


@pytest.mark.parametrize(
    ("states", "districts"), [(0, 5), (51, 60), (5, 4), (1, 100), (["TX", "TX"], 4), (["XX"], 4)]
)
def test_impossible_maps_are_refused(states, districts):
    with pytest.raises(InputError, match="Cannot simulate"):
        simulate_electorate(0, states=states, districts=districts)
