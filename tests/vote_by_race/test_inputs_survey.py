import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.runner.fingerprint import digest
from tests.readers.samples import read, save, small_job, with_tables

RACES = ["White", "Black", "Hispanic", "Other"]


@pytest.fixture
def job():
    return small_job()


def with_respondents(job, drop=(), **columns):
    """The cleaned rows of the first respondents, after giving them these values."""
    survey = job["survey"]["path"].astype(object).assign(order=range(400))
    for name, values in columns.items():
        survey[name] = [*values, *survey.get(name, [values[0]] * 400)[len(values) :]]
    job["survey"] |= {"path": survey.drop(columns=list(drop)), "weight": "order"}
    inputs = read(job)
    cleaned = inputs.data.survey.sort_values("weight")
    return cleaned[cleaned.weight < len(values)], inputs.rows["survey"]


def test_hispanic_origin_comes_before_race(job):
    races, origins = ["White", "White", "Hispanic", "Black"], ["No", "Yes", "No", None]
    cleaned, rows = with_respondents(job, race=races, hispanic=origins)
    assert cleaned.race.tolist() == ["White", "Hispanic", "Hispanic", "Black"]
    assert rows.adjusted == {"Hispanic by origin": 1}


def test_small_groups_are_other(job):
    races = [
        "Asian",
        "Native American",
        "Middle Eastern",
        "Mixed",
        "All Other",
        "non-Hispanic white",
    ]
    assert with_respondents(job, race=races)[0].race.tolist() == [*["Other"] * 5, "White"]


def test_an_unknown_label_is_never_other(job):
    with pytest.raises(InputError, match=r"row 2.*'Whte'.*'White', 'Black'.*\n.*cells.recode.race"):
        with_respondents(job, race=["White", "Whte"])
    job["cells"] = {"recode": {"race": {"whte": "White", "Declined": ""}}}
    cleaned, rows = with_respondents(job, race=["Black", "Whte", "Declined"])
    assert cleaned.race.tolist() == ["Black", "White"]
    assert rows.left_out == {"race is in no cell": 1}


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("birthyr", [1998, 1991, 1952, 1951]),
        ("age", [18, 25.0, 64, 65]),
        ("age", ["18 to 24 years", "25–29", "45 - 64", "85 years and over"]),
    ],
)
def test_ages(job, column, values):
    cleaned, _ = with_respondents(job, drop={"age"} - {column}, **{column: values})
    assert cleaned.age.tolist() == ["18-24", "25-34", "45-64", "65+"]


def test_an_age_band_across_two_cells_is_refused(job):
    with pytest.raises(InputError, match=r"'18-29' does not fit.*\n.*cells.labels.age"):
        with_respondents(job, age=["18-29"])


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("female", [1, 0]),
        ("female", [True, False]),
        ("male", [0, 1]),
        ("gender", ["F", "m"]),
        ("gender4", ["Woman", "Man", "Non-binary", "Other"]),
    ],
)
def test_sexes(job, column, values):
    cleaned, rows = with_respondents(job, drop=["sex"], **{column: values})
    assert cleaned.sex.tolist() == ["Female", "Male"]
    assert rows.left_out.get("sex is in no cell", 0) == len(values) - 2


def test_bare_codes_are_not_guessed(job):
    with pytest.raises(InputError, match="'1' is not a known label of sex"):
        with_respondents(job, sex=[1, 2])


def test_education(job):
    given = [
        "No HS",
        "High school graduate",
        "Some College",
        "2-year",
        "4-Year",
        "Post-grad",
        "Post-Grad",
    ]
    expected = [*["HS or less"] * 2, *["Some college"] * 2, "4-year", *["Post-graduate"] * 2]
    assert with_respondents(job, educ=given)[0].educ.tolist() == expected


def test_other_answers_stay_for_the_population_models(job):
    cleaned, rows = with_respondents(
        job, vote=[" r", "D", "Did Not Vote", "Not Sure", "Green", None]
    )
    np.testing.assert_array_equal(cleaned.outcome, [1, 0, *[np.nan] * 4])
    assert rows.used == 400


def test_blank_turnout_is_unknown(job):
    given = [1, 0, "Voted", "No Record of Voting", None, "No Voter File"]
    cleaned, _ = with_respondents(job, vv_turnout=given)
    np.testing.assert_array_equal(cleaned.voted, [1, 0, 1, 0, np.nan, np.nan])


def test_a_survey_without_turnout_must_say_whom_it_covers(job):
    del job["survey"]["path"]["vv_turnout"]
    with pytest.raises(InputError, match="who voted"):
        read(job)
    assert read(job | {"results": None, "universe": "adults"}).data.survey.voted.isna().all()
    job["survey"]["all_voters"] = True
    assert (read(job).data.survey.voted == 1).all()


def test_only_the_jobs_year_is_used(job):
    expected, survey = digest(read(job).data), job["survey"]["path"]
    job["survey"]["path"] = pd.concat(
        [survey.assign(year=2018, race="?"), survey.assign(year=2016)]
    )
    inputs = read(job)
    assert digest(inputs.data) == expected
    assert inputs.rows["survey"].left_out == {"another year": 400}
    with pytest.raises(InputError, match="years '2016', '2018', and the job has no year"):
        read(job | {"year": None})


def test_swapped_sides(job):
    job["results"] |= {"yes": "d", "no": "r"}
    with pytest.raises(InputError, match="run against each other"):
        read(job)


def test_swapped_sides_in_a_single_district(job):
    job = with_tables(job, lambda table, _: table[table.cd == "GA-01"])
    assert read(job).data.returns["yes"].item() == 400
    job["results"] |= {"yes": "d", "no": "r"}
    with pytest.raises(InputError, match="80% of votes"):
        read(job)


def test_an_outcome_label_that_never_occurs(job):
    job["survey"]["outcome"]["yes"] = ["R", "Trump"]
    with pytest.raises(
        InputError, match=r"nobody answered 'Trump'. The answers are \['[RD]', '[RD]'"
    ):
        read(job)


def test_respondents_elsewhere_are_left_out_and_counted(job):
    cleaned, rows = with_respondents(job, cd=["ga1", "TX-01", "DC-01", None])
    assert cleaned.district.tolist() == ["GA-01"]
    assert sorted(rows.left_out.values()) == [1, 1, 1]
    with pytest.raises(
        InputError, match=r"'GA-03' is not in the population table.*\n.*same district map"
    ):
        with_respondents(job, cd=["GA-03"])


def test_a_district_with_no_respondents_is_kept_and_flagged(job):
    job["survey"]["path"] = job["survey"]["path"].query("cd != 'GA-10'")
    inputs = read(job)
    assert inputs.data.survey.district.value_counts()["GA-10"] == 0
    assert any("No respondent of 'GA-10'" in note for note in inputs.notes)


def test_a_state_group_with_no_respondents(job):
    job["survey"]["path"] = job["survey"]["path"].query("cd != 'WY-01'")
    with pytest.raises(InputError, match="state group 'Mountain'"):
        read(job)
    job["districts"] = {"groups": {"Both": ["Georgia", "wy", "TX"]}}
    assert set(read(job).data.groups) == {"Both"}


def ces_values(survey):
    born = {"18-24": 0, "25-34": -7, "35-44": -17, "45-64": -27, "65+": -47}
    return survey.cd.str[:2], survey.cd.str[3:].astype(int), survey.age.map(born) - 18


@pytest.mark.parametrize("extension", ["dta", "rds", "feather"])
def test_the_cumulative_ces_uses_the_district_of_the_election(job, tmp_path, extension):
    expected, survey = digest(read(job).data), job["survey"]["path"]
    state, _, born = ces_values(survey)
    cumulative = pd.DataFrame(
        {
            "year": 2022,
            "st": state,
            "cd": state + "-1",
            "cd_up": survey.cd,
            "gender": np.nan,
            "gender4": survey.sex.map({"Male": "Man", "Female": "Woman"}),
            "birthyr": 2022 + born,
            "race": survey.race.replace("Hispanic", "Mixed"),
            "hispanic": np.where(survey.race == "Hispanic", "Yes", "No"),
            "educ": survey.educ.replace({"HS or less": "No HS", "Post-graduate": "Post-Grad"}),
            "vv_turnout_gvm": survey.vv_turnout.map({1: "Voted", 0: "No Record of Voting"}),
            "vote": survey.vote,
        }
    )
    both = pd.concat([cumulative.assign(year=2020, gender="Male"), cumulative])
    job["survey"]["path"] = save(both, tmp_path, extension)
    assert digest(read(job | {"year": 2022}).data) == expected


@pytest.mark.parametrize(
    ("year", "congress", "gender", "turnout", "voter", "nonvoters"),
    [
        (2012, 113, "gender", "e2012g", "UnknownMethod", ["MatchedNoVote", None]),
        (2014, "", "gender", "e2014gvm", "earlyVote", [None, None]),
        (2016, 115, "gender", "CL_E2016GVM", "polling", [None, None]),
        (2020, 117, "gender", "CL_2020gvm", 4, [None, None]),
        (2022, 118, "gender4", "TS_g2022", 6, [7, None]),
        (2024, 119, "gender4", "TS_g2024", "voted by unknown method", ["did not vote", None]),
    ],
)
def test_a_yearly_ces(job, tmp_path, year, congress, gender, turnout, voter, nonvoters):
    expected, survey = digest(read(job).data), job["survey"]["path"]
    state, number, born = ces_values(survey)
    educ = {"HS or less": 2, "Some college": 4, "4-year": 5, "Post-graduate": 6}
    yearly = pd.DataFrame(
        {
            "inputstate": state.map({"GA": 13, "WY": 56}),
            "cdid112": 1,
            f"cdid{congress}": number,
            "birthyr": year + born,
            gender: survey.sex.map({"Male": 1, "Female": 2}),
            "race": survey.race.map(dict(zip(RACES, [1, 2, 1, 8], strict=True))),
            "hispanic": np.where(survey.race == "Hispanic", 1, 2),
            "educ": survey.educ.map(educ),
            turnout: [voter if v else nonvoters[n % 2] for n, v in enumerate(survey.vv_turnout)],
            "CC_410": survey.vote.map({"D": 1, "R": 2}),
        }
    )
    job["survey"] = {
        "path": save(yearly, tmp_path, "csv"),
        "outcome": {"column": "CC_410", "yes": 2, "no": 1},
    }
    assert digest(read(job | {"year": year}).data) == expected
