import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.readers.categories import DEFAULT_LABELS
from distvote.runner.fingerprint import digest
from tests.readers.samples import DISTRICTS, grid, read, small_job, with_tables

RACE, EDUC, AGE, SEX = DEFAULT_LABELS.values()


@pytest.fixture
def job():
    return small_job()


def test_the_cleaned_tables(job):
    job["results"]["path"]["vap"] = 4200
    data = read(job).data
    assert data.joint.dims == ("district", "race", "age", "sex")
    assert list(data.districts.index) == list(data.joint.district) == DISTRICTS
    np.testing.assert_allclose(data.joint, 105)
    np.testing.assert_allclose(data.turnout, 0.5)
    assert data.returns["yes"].values.tolist() == [400, 1600, 700, 1400]
    assert data.groups.tolist() == [*["South Atlantic"] * 3, "Mountain"]
    assert data.levels == ("division", "state", "district")


def test_finer_rows_are_summed_and_totals_and_children_are_not(job):
    expected, joint = digest(read(job).data), job["population"]["joint"]
    old = joint.age == "65+"
    job["population"]["joint"] = pd.concat(
        [
            joint[~old].assign(citizen="yes", count=70),
            joint[~old].assign(citizen="no", count=30),
            joint[~old].assign(citizen="Total"),
            joint[old].assign(age="65 to 74 years", count=60),
            joint[old].assign(age="75 and over", count=40),
            joint[old].assign(age="Under 18"),
            joint[old].assign(age="All ages", count=500),
            joint.head(1).assign(cd="TOTAL", race=None, age=None, sex=None, count=16000),
        ]
    ).assign(universe="Total")
    inputs = read(job)
    assert digest(inputs.data) == expected
    left_out = {"total of other rows": 128 + 32 + 1, "age is in no cell": 32}
    assert inputs.rows["population.joint"].left_out == left_out


def test_a_band_beside_its_parts_is_refused(job):
    joint = job["population"]["joint"]
    job["population"]["joint"] = pd.concat([joint, joint.head(1).assign(age="18 and 19 years")])
    with pytest.raises(InputError, match="counted twice"):
        read(job)


def test_an_empty_group_is_zero_and_nothing_is_missing(job):
    joint = job["population"]["joint"]
    job["population"]["joint"] = joint = joint.query("cd != 'WY-01' or race != 'Black'").copy()
    joint.loc[joint.cd == "WY-01", "count"] = 130
    job["population"]["citizens"] = joint
    data = read(job).data
    assert data.joint.sel(district="WY-01", race="Black").sum() == 0
    assert np.isfinite(data.joint).all()
    assert np.isfinite(data.citizens).all()


def test_a_margin_with_people_where_the_joint_table_has_none(job):
    joint = job["population"]["joint"]
    joint.loc[(joint.cd == "GA-02") & (joint.age == "65+"), "count"] = 0
    joint.loc[(joint.cd == "GA-02") & (joint.age == "18-24"), "count"] = 200
    job["population"]["margins"] = [grid(cd=DISTRICTS, age=AGE, educ=EDUC).assign(count=200)]
    with pytest.raises(InputError, match=r"district GA-02, age 65\+, where .*joint has nobody"):
        read(job)


@pytest.mark.parametrize("race_is_joint", [True, False])
def test_hispanic_adults_counted_twice(job, race_is_joint):
    people = {"White": 200, "Black": 80, "Hispanic": 100, "Asian": 40, "All Other": 30}
    race = grid(cd=DISTRICTS, race=list(people), age=AGE, sex=SEX)
    race["count"] = race.race.map(people)
    educ = grid(cd=DISTRICTS, educ=EDUC, age=AGE, sex=SEX).assign(count=100)
    joint, margin = (race, educ) if race_is_joint else (educ, race)
    job["population"] = {"joint": joint, "margins": [margin]}
    with pytest.raises(InputError, match=r"4,500.*\n.*Hispanic adults twice.*overlap"):
        read(job)
    job["population"]["overlap"] = "hispanic"
    data = read(job).data
    counts = data.joint if race_is_joint else data.margins[0]
    # Of the 50 too many, 30 come from All Other and 20 from Black. Asian stays, as Other.
    np.testing.assert_allclose(counts.transpose(..., "race") - [200, 60, 100, 40], 0, atol=1e-9)


def test_totals_may_differ_by_a_tenth(job):
    job["population"]["margins"][0]["count"] = 1100
    assert any("10.0%" in note for note in read(job).notes)
    job["population"]["margins"][0].loc[0, "count"] = 1101
    with pytest.raises(InputError, match=r"GA-01 has 4,000 adults .* 4,401 .* 1 of 4 districts"):
        read(job)


def test_several_files_are_averaged(job):
    margin = job["population"]["margins"][0]
    other = margin.assign(count=[1200, 800] * 8)
    job["population"]["margins"] = [[margin, other]]
    assert read(job).data.margins[0].values.tolist() == [[1100, 900, 1100, 900]] * 4


def test_a_table_of_several_years_is_not_summed(job):
    expected, joint = digest(read(job).data), job["population"]["joint"]
    job["population"]["joint"] = pd.concat(
        [joint.assign(year=2016), joint.assign(year=2018, count=1)]
    )
    assert digest(read(job).data) == expected


def test_citizens(job):
    citizens = grid(cd=DISTRICTS, race=RACE).assign(count=[1020, 900, 500, 800] * 4)
    job["population"]["citizens"] = citizens
    np.testing.assert_allclose(read(job).data.citizens, [[1, 0.9, 0.5, 0.8]] * 4)
    citizens["count"] = 500
    with pytest.raises(InputError, match="2,100 votes in GA-01, where 2,000 adults could vote"):
        read(job)


def test_asian_as_a_fifth_group(job):
    job["cells"] = {"asian": True}
    with pytest.raises(InputError, match="no row with race 'Asian'"):
        read(job)
    races = [*RACE, "Asian alone"]
    job["population"]["joint"] = grid(cd=DISTRICTS, race=races, age=AGE, sex=SEX).assign(count=80)
    assert list(read(job).data.joint.race) == ["White", "Black", "Hispanic", "Asian", "Other"]


def test_other_cells(job):
    job["cells"] = {
        "variables": ["tenure", "educ", "race", "age"],
        "labels": {"tenure": ["Own", "Rent"], "age": ["18-44", "45+"], "educ": ["No BA", "BA+"]},
        "recode": {"educ": dict(zip(EDUC, ["No BA", "No BA", "BA+", "BA+"], strict=True))},
    }
    job["survey"]["path"]["Tenure"] = ["own", "RENT"] * 200
    with pytest.raises(InputError, match="No population table has 'tenure'"):
        read(job)
    tenure = grid(cd=DISTRICTS, educ=EDUC, tenure=["Rent", "Own"]).assign(count=[200, 800] * 16)
    job["population"]["margins"].insert(0, tenure)
    data = read(job).data
    assert list(data.cells) == ["race", "educ", "age", "tenure"]
    assert data.joint.sel(district="GA-01", race="White").values.tolist() == [600, 400]
    assert data.margins[1].sel(district="GA-01").values.tolist() == [[1600, 400]] * 2
    assert list(data.survey.tenure.cat.categories) == ["Own", "Rent"]


def test_a_custom_geography(job):
    wards = dict(zip(DISTRICTS, ["Ward 1", "Ward 2", "Ward 10", "Ward 11"], strict=True))
    job = with_tables(
        job, lambda table, _: table.assign(ward=table.cd.map(wards)).drop(columns="cd")
    )
    job |= {"geography": "custom", "districts": {"levels": ["borough"]}}
    job["population"]["columns"] = {"district": "ward"}
    joint = job["population"]["joint"]
    joint["borough"] = np.where(joint.ward == "Ward 2", "East", "West")
    job["results"]["path"]["ward"] = ["WARD 01", "ward 2", "Ward10", "Ward 11"]
    data = read(job).data
    assert data.districts.borough.tolist() == ["West", "East", "West", "West"]
    assert list(data.districts.index) == list(wards.values())
    assert (data.levels, set(data.groups)) == (("borough", "district"), {"all"})
    joint.loc[5, "borough"] = "East"
    with pytest.raises(InputError, match=r"row 6.*'East' is not the borough"):
        read(job)
