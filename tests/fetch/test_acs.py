import functools
import logging
import traceback

import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError, RunError
from distvote.fetch import fetch_acs
from tests.fetch.services import KEY, Census, residents, tabulate
from tests.helpers import command
from tests.readers.samples import DISTRICTS, read, small_job

CONGRESS = "congressional district"
UPPER = "state legislative district (upper chamber)"


@functools.cache
def district(seed):
    people = residents(seed)
    return people, tabulate(people)


@pytest.fixture
def census(monkeypatch):
    monkeypatch.setenv("CENSUS_API_KEY", KEY)
    geoids = ["1301", "1302", "1310", "5600", "1198", "7298", "09ZZ"]
    areas = {
        (CONGRESS, geoid[:2], geoid[2:]): {"NAME": f"District {geoid[2:]} (116th Congress)"}
        | district(int(geoid == "5600"))[1]
        for geoid in geoids
    }
    areas[CONGRESS, "72", "98"]["B01001_007E"] = None
    for code, name in [("00A", "State Senate District A (2018), Alaska"), ("012", ""), ("ZZZ", "")]:
        areas[UPPER, "02", code] = {"NAME": name} | district(0)[1]
    with Census(areas) as service:
        yield service


@pytest.fixture
def fetch(census, tmp_path):
    return functools.partial(fetch_acs, year=2020, output=tmp_path / "out", server=census.url)


def test_each_adult_is_counted_once_and_in_the_right_cell(fetch):
    race, education, citizens = (pd.read_csv(path) for path in fetch())
    assert race.district.unique().tolist() == DISTRICTS
    adults = district(1)[0].query("age >= 18")
    group = adults.race.where(adults.race.isin(["White", "Black", "Asian"]), "Other")
    adults = adults.assign(race=group.mask(adults.hispanic, "Hispanic"))
    adults["sex"] = adults.sex.map({"M": "Male", "F": "Female"})
    levels = ["No HS", "No HS", "High school graduate", "Some college", "2-year", "4-year"]
    adults["educ"] = np.take([*levels, "Post-graduate"], adults.educ)

    for table, variables, truth in [
        (race, ["age", "sex", "race"], adults),
        (education, ["age", "sex", "educ"], adults),
        (citizens, ["race"], adults[adults.status != "not a citizen"]),
    ]:
        table = table[table.district == "WY-01"]
        if "age" in table:
            table = table.assign(age=table.age.str[:2].astype(int))
            firsts = np.unique(table.age)
            truth = truth.assign(age=firsts[np.digitize(truth.age, firsts) - 1])
        fetched, expected = (t.groupby(variables)["count"].sum() for t in (table, truth))
        assert fetched.to_dict() == expected.to_dict()


def test_groups_never_exceed_their_cell(census, fetch):
    values = census.areas[CONGRESS, "56", "00"]
    values["B01001B_007E"] = values["B01001_007E"]
    cell = pd.read_csv(fetch()[0]).query("district == 'WY-01' and age == '18-19' and sex == 'Male'")
    assert cell["count"].min() == 0
    assert cell["count"].sum() == int(values["B01001_007E"])


def job_on(paths, year):
    job = small_job() | {"year": year}
    job["population"] = {"joint": paths[0], "margins": [paths[1]], "citizens": paths[2]}
    del job["results"]["turnout"]["adults"]
    return job


def test_the_tables_are_ready_for_a_job(fetch):
    inputs = read(job_on(fetch(), 2018))
    adults = district(1)[0].query("age >= 18")["count"].sum()
    for table in (inputs.data.joint, *inputs.data.margins):
        assert table.sel(district="WY-01").sum() == adults
    assert not any(rows.left_out for rows in inputs.rows.values())
    assert not any("lines were different" in note for note in inputs.notes)


def test_a_job_notices_an_earlier_map(fetch, capsys):
    paths = fetch()
    assert "districts of the election of 2018" in capsys.readouterr().err
    assert any("lines were different in 2020" in note for note in read(job_on(paths, 2020)).notes)
    with pytest.raises(InputError, match="'116' is a Congress whose districts rest on another"):
        read(job_on(paths, 2022))


def test_states_and_chambers(fetch):
    path = fetch(states=["wyoming"])[0]
    assert (path.name, set(pd.read_csv(path).district)) == ("acs5_2020_wy_race.csv", {"WY-01"})
    path = fetch(states=["AK"], geography="state-upper")[0]
    assert set(pd.read_csv(path).district) == {"AK-A", "AK-12"}


def test_the_cache_needs_neither_server_nor_key(census, fetch, monkeypatch):
    first = [path.read_bytes() for path in fetch()]
    calls = len(census.requests)
    fetch(refresh=True)
    assert len(census.requests) == 2 * calls
    monkeypatch.delenv("CENSUS_API_KEY")
    assert [path.read_bytes() for path in fetch()] == first
    assert len(census.requests) == 2 * calls


@pytest.mark.parametrize(("key", "fault"), [("", "needs a key"), ("wrong", "not accept the key")])
def test_a_missing_or_invalid_key(fetch, monkeypatch, key, fault):
    monkeypatch.setenv("CENSUS_API_KEY", key)
    with pytest.raises(InputError, match=f"{fault}.*\n.*key_signup"):
        fetch()
    monkeypatch.setenv("CENSUS_API_KEY", KEY)
    assert len(fetch()) == 3


@pytest.mark.parametrize("faults", [[400], [503] * 4, ["cut"] * 4, ["page"], ["cut silently"]])
def test_the_key_is_never_shown_or_stored(census, fetch, tmp_path, caplog, capsys, faults):
    census.faults = list(faults)
    with caplog.at_level(logging.DEBUG):
        with pytest.raises(RunError) as error:
            fetch()
        fetch()
    assert "acs5?get=" in caplog.text
    shown = [caplog.text, *capsys.readouterr(), *traceback.format_exception(error.value)]
    stored = [f"{path} {path.read_text()}" for path in tmp_path.rglob("*") if path.is_file()]
    assert KEY not in "".join(shown + stored)


def test_passing_faults_are_retried(census, fetch):
    census.faults = [503, "cut", 429]
    assert len(pd.read_csv(fetch()[0])) == 4 * 100


@pytest.mark.parametrize(("value", "shown"), [(None, "blank"), ("-666666666", "-666666666")])
def test_a_withheld_estimate_is_named(census, fetch, value, shown):
    census.areas[CONGRESS, "56", "00"]["B01001B_008E"] = value
    with pytest.raises(InputError, match=f"WY-01 has no estimate of B01001B_008E .* {shown}"):
        fetch(year=2019, span=1)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"span": 1}, "does not have the 1-year ACS of 2020"),
        ({"geography": "state-lower", "states": ["NE"]}, "does not have the 5-year ACS"),
        ({"geography": "state-lower"}, "come by state"),
        ({"geography": "county"}, "Unknown geography"),
        ({"states": ["Texs"]}, "Texs is not a state"),
        ({"span": 3}, "no 3-year"),
    ],
)
def test_what_cannot_be_had(fetch, options, fault):
    with pytest.raises(InputError, match=fault):
        fetch(**options)


def test_the_command(census, tmp_path):
    done = command("fetch", "acs", 2020, "--state", "WY,ga", "--server", census.url, cwd=tmp_path)
    names = [f"acs5_2020_ga_wy_{name}.csv" for name in ("race", "education", "citizens")]
    assert (done.returncode, done.stdout.split()) == (0, names)
    assert "4 districts" in done.stderr
