"""The cleaned inputs depend on what the files mean, and on nothing else."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.readers.states import STATES
from distvote.runner.fingerprint import digest
from distvote.vote_by_race.job.inputs import read_inputs
from distvote.vote_by_race.job.spec import VoteByRaceSpec
from tests.helpers import shared
from tests.readers.samples import FORMATS, read, save, small_job, with_tables

SINGLE_SEATS = {f"{code}-01": f"{code}-AL" for code in ["AK", "DE", "MT", "ND", "SD", "VT", "WY"]}


def small_job_with_fractions():
    job = small_job()
    joint = job["population"]["joint"]
    rng = np.random.default_rng(0)
    parts = [joint.assign(count=rng.uniform(32, 35, len(joint)).round(2)) for _ in range(3)]
    job["population"]["joint"] = pd.concat(parts, ignore_index=True)
    shares = pd.DataFrame({"race": ["White", "Black"], "rep_share": [0.59, 0.07]})
    return job | {"targets": [{"path": shares, "share": "rep_share", "se": 0}]}


def us2016():
    folder = shared("jobs")
    job = tomllib.loads((folder / "us2016.toml").read_text())
    for section in (job["survey"], job["results"], job["targets"][0]):
        section["path"] = pd.read_csv(folder / section["path"])
    tables = job["population"]
    tables["joint"] = pd.read_csv(folder / tables["joint"])
    tables["margins"] = [pd.read_csv(folder / tables["margins"][0])]
    return job


def shuffled(table):
    return table.sample(frac=1, random_state=1).iloc[:, ::-1]


def shouted(table):
    text = {c: " " + table[c].str.upper() for c in table.select_dtypes(exclude="number")}
    return table.assign(**text).rename(columns=lambda name: f"{name.title()} ")


def with_districts(spell):
    def change(table):
        if "cd" not in table:
            return table
        return table.assign(cd=table.cd.map(spell, na_action="ignore"))

    return change


def with_state_names(table):
    if "cd" not in table:
        return table
    names = table.cd.str[:2].map({code: state.name for code, state in STATES.items()})
    numbers = table.cd.str[3:].astype(float).mask(table.cd.isin(SINGLE_SEATS), 0)
    return table.assign(state=names, district=numbers).drop(columns="cd")


def with_other_columns(table):
    table = table.rename(columns={"gender": "sex"})
    if "sex" in table:
        table = table.assign(female=(table.sex == "Female").astype(int)).drop(columns="sex")
    if "birthyr" in table:
        table = table.assign(age=2016 - table.birthyr).drop(columns="birthyr")
    if "vv_turnout" in table:
        table["vv_turnout_gvm"] = table.pop("vv_turnout").map(
            {1: "Voted", 0: "No Record of Voting"}
        )
    if "rep_share" in table:
        table["rep_share"] = table.rep_share.map("{:.0%}".format)
    return table


RESPELLINGS = {
    "shuffled": shuffled,
    "shouted": shouted,
    "at large": with_districts(lambda cd: SINGLE_SEATS.get(cd, cd)),
    "short": with_districts(lambda cd: f"{cd[:2].lower()}{int(cd[3:])}"),
    "GEOID": with_districts(lambda cd: STATES[cd[:2]].fips * 100 + int(cd[3:])),
    "state names": with_state_names,
    "other columns": with_other_columns,
}


@pytest.fixture(
    scope="module", params=[small_job_with_fractions, pytest.param(us2016, marks=pytest.mark.long)]
)
def job_and_digest(request):
    job = request.param()
    return job, digest(read(job).data)


@pytest.mark.parametrize("extension", FORMATS)
def test_formats(job_and_digest, tmp_path, extension):
    job, expected = job_and_digest
    saved = with_tables(job, lambda table, name: save(table, tmp_path, extension, name))
    assert digest(read(saved).data) == expected


@pytest.mark.parametrize("name", RESPELLINGS)
def test_spellings(job_and_digest, name):
    job, expected = job_and_digest
    assert (
        digest(read(with_tables(job, lambda table, _: RESPELLINGS[name](table))).data) == expected
    )


def test_a_european_spreadsheet(job_and_digest, tmp_path):
    def save_european(table, name):
        text = table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
        (tmp_path / name).write_bytes(f"Table 1\r\n\r\n{text}\r\n".encode("utf-8-sig"))
        return tmp_path / name

    job, expected = job_and_digest
    assert digest(read(with_tables(job, save_european)).data) == expected


def test_one_changed_answer_changes_the_digest():
    job = small_job()
    before = digest(read(job).data)
    job["survey"]["path"].loc[0, "vote"] = "Green"
    assert digest(read(job).data) != before


def read_shared(name, **population):
    job = tomllib.loads(shared(f"jobs/{name}.toml").read_text())
    job["population"] |= population
    return read_inputs(VoteByRaceSpec.model_validate(job, context={"folder": shared("jobs")})).data


@pytest.mark.parametrize(
    ("name", "districts", "respondents"), [("ga2016", 14, 2062), ("ny2018", 27, 3455)]
)
def test_the_real_state_jobs(name, districts, respondents):
    data = read_shared(name)
    assert (len(data.districts), len(data.survey)) == (districts, respondents)
    adults = pd.read_csv(shared("data/us2016/results.csv"), index_col="cd").vap
    np.testing.assert_allclose(data.joint.sum(data.joint.dims[1:]), adults[data.districts.index])


def test_the_real_national_job():
    data = read_shared("us2016")
    assert len(data.districts) == 435
    assert data.survey.query("voted == 1").outcome.count() == 28_394


def test_new_yorks_race_table_counts_hispanic_adults_twice():
    with pytest.raises(InputError, match=r"NY-15 has .*\n.*overlap"):
        read_shared("ny2018", overlap=None)
