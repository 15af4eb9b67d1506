import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distvote.errors import InputError
from distvote.vote_by_race.methods.simulate import simulate_electorate
from distvote.vote_by_race.methods.synthesis import add_variable, synthesize
from tests.helpers import shared
from tests.vote_by_race.synthesis_tables import clean_tables, cube

ELECTORATE = simulate_electorate(5, states=2, districts=6, respondents=20_000)
SURVEY, JOINT, EDUCATION, TURNOUT = clean_tables(ELECTORATE)
TRUTH = ELECTORATE.truth.adults.drop_vars("state")


def total(table, *by):
    return table.sum([name for name in table.dims if name not in ("district", *by)])


def distance(found, wanted):
    """The largest L1 distance between a district's shares in the two tables."""
    return float(total(abs(found / total(found) - wanted / total(wanted))).max())


def assert_margins_hold(adults, joint=JOINT):
    assert adults.notnull().all()
    assert float(abs(total(adults, *joint.dims) - joint).max()) < 1e-6
    assert distance(total(adults, "educ"), EDUCATION) < 0.01 + 1e-9
    turnout = total(adults.sel(turnout="voter")) / total(adults)
    assert float(abs(turnout - TURNOUT).max()) < 0.0005 + 1e-9


@pytest.mark.parametrize(
    ("tolerance", "expected"),
    [(2, [-4437.71, -4437.71]), (0.01, [-4479.70, -4785.07]), (0, [-4487.34, -4806.14])],
)
def test_new_york_check_values(tolerance, expected):
    def read(name):
        table = pd.read_csv(shared(f"data/ny2018/{name}.csv"))
        return table.replace(["Asian", "Native American"], "All Other")

    joint = cube(read("acs_age_sex_race"), "race", "age", "female")
    margin = cube(read("acs_age_sex_educ"), "educ")
    fitted = add_variable(read("survey"), joint, margin, tolerance=tolerance, prior_scale=np.inf)
    found = fitted.log_likelihood.sel(district=["NY-01", "NY-12"])
    np.testing.assert_allclose(found, expected, atol=0.006)


def test_margins_hold():
    adults = synthesize(SURVEY, JOINT, [EDUCATION], TURNOUT)
    assert adults.name == "adults"
    assert adults.dims == ("district", "race", "educ", "age", "sex", "turnout")
    assert_margins_hold(adults)


def test_the_survey_brings_the_table_nearer_the_truth_than_independence():
    # The gain varies widely between electorates, and NumPy's versions draw different ones.
    ratios = []
    for seed in range(1, 11):
        electorate = simulate_electorate(seed, states=2, districts=6, respondents=20_000)
        survey, joint, education, turnout = clean_tables(electorate)
        adults = synthesize(survey, joint, [education], turnout).sum("turnout")
        truth = electorate.truth.adults.drop_vars("state")
        ratios.append(distance(adults, truth) / distance(joint * education, truth))
    assert max(ratios) < 1
    assert np.mean(ratios) < 0.6


def test_race_can_be_added_to_a_detailed_education_table():
    joint, margin = TRUTH.sum("race"), TRUTH.sum("educ")
    adults = synthesize(SURVEY, joint, [margin * 1.07], TURNOUT)
    assert adults.dims == ("district", "race", "educ", "age", "sex", "turnout")
    assert_margins_hold(adults, joint)
    assert distance(total(adults, *margin.dims), margin) < 1e-8


def test_margins_may_come_in_any_order_and_variables_have_any_name():
    names = {"race": "faith", "educ": "tenure", "age": "band"}
    survey, truth = SURVEY.rename(columns=names), TRUTH.rename(names)
    margins = [total(truth, "faith", "tenure"), total(truth, "faith")]
    adults = synthesize(survey, total(truth, "band"), margins, tolerances={"faith": 0})
    assert distance(total(adults, "faith", "tenure"), margins[0]) < 1e-8


def test_without_a_turnout_target_a_saturated_model_gives_the_surveys_rates():
    adults = synthesize(SURVEY, JOINT, [EDUCATION], formulas={"voted": "sex"})
    rates = total(adults.sel(turnout="voter"), "sex") / total(adults, "sex")
    np.testing.assert_allclose(rates[0], SURVEY.groupby("sex").voted.mean(), atol=1e-4)


def test_unknown_turnout_is_not_abstention():
    padded = pd.concat([SURVEY, SURVEY.assign(voted=np.nan)])
    xr.testing.assert_allclose(synthesize(padded, JOINT, []), synthesize(SURVEY, JOINT, []))


def test_only_citizens_vote():
    citizens = xr.DataArray([1, 0.01, 0, 1], {"race": ["Black", "Hispanic", "Other", "White"]})
    adults = synthesize(SURVEY, JOINT, [EDUCATION], TURNOUT * 0.5, citizens=citizens)
    voters, everyone = adults.sel(turnout="voter"), adults.sum("turnout")
    assert (voters <= everyone * citizens).all()
    assert distance(total(adults, *JOINT.dims), JOINT) < 1e-12
    np.testing.assert_allclose(total(voters) / total(everyone), TURNOUT * 0.5, atol=0.000501)
    with pytest.raises(InputError, match="more than the adults who may vote: district NY-01"):
        synthesize(SURVEY, JOINT, [EDUCATION], TURNOUT, citizens=citizens * 0.1)


@pytest.mark.parametrize("respondents", [1, 5, 40])
def test_a_tiny_survey_still_meets_the_margins(respondents):
    assert_margins_hold(synthesize(SURVEY[:respondents], JOINT, [EDUCATION], TURNOUT))


def test_no_respondents_gives_independence():
    adults = synthesize(SURVEY[:0], JOINT, [EDUCATION], TURNOUT)
    assert_margins_hold(adults)
    assert distance(adults, JOINT * total(adults, "educ") * total(adults, "turnout")) < 1e-9


def test_zeros_stay_zero_and_nothing_becomes_nan():
    truth = TRUTH.copy()
    truth.loc["NY-01", "Black"] = truth.loc["NY-02", :, "HS or less"] = truth.loc["TX-01"] = 0
    truth.loc["TX-02", :, "Post-graduate", "18-24"] = 0
    margin = truth.sum("race").copy()
    margin.loc["TX-03", :, "65+"] = 0
    adults = synthesize(SURVEY, truth.sum("educ"), [margin], TURNOUT).sum("turnout", skipna=False)
    assert adults.notnull().all()
    assert not adults.sel(district="NY-01", race="Black").any()
    assert not adults.sel(district="NY-02", educ="HS or less").any()
    assert not adults.sel(district="TX-02", educ="Post-graduate", age="18-24").any()
    xr.testing.assert_allclose(adults.sum("educ"), truth.sum("educ"))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"survey": SURVEY.replace("White", "Whte")}, "label 'Whte'"),
        ({"survey": SURVEY.drop(columns="educ")}, "no column 'educ'"),
        ({"survey": SURVEY[:0], "turnout": None}, "Nothing is known of turnout"),
        ({"margins": [JOINT]}, "adds 0 variables"),
        ({"margins": [EDUCATION[1:]]}, "district 'NY-01'"),
        ({"margins": [EDUCATION * 0]}, "counts nobody: district NY-01"),
        ({"margins": [-EDUCATION]}, "negative"),
        (
            {"joint": JOINT.where(JOINT.age != "65+", 0), "margins": [TRUTH.sum("race")]},
            "has none: district NY-01, age 65",
        ),
        ({"turnout": TURNOUT * 100}, "Turnout is"),
        ({"formulas": {"edu": "age"}}, "'edu', which no margin adds"),
        ({"tolerances": {"educ": -1}}, "tolerance -1"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    given = {"survey": SURVEY, "joint": JOINT, "margins": [EDUCATION], "turnout": TURNOUT}
    with pytest.raises(InputError, match=message):
        synthesize(**given | changes)
