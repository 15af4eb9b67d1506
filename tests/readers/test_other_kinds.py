"""Elections and precincts as users have them, read through their jobs."""

import numpy as np
import pandas as pd
import pytest

import distvote
from distvote.errors import InputError
from distvote.jobs.loading import load_job
from tests.helpers import shared
from tests.readers.samples import FORMATS, elections_job, precincts_job, save, with_tables
from tests.readers.test_mit import D, R, race

JOBS = [elections_job, precincts_job]


def cleaned(job):
    loaded = load_job(job)
    return loaded.kind.read(loaded.spec)


def digest(job):
    return distvote.check(job)["digest"]


@pytest.mark.parametrize("make", JOBS)
def test_every_format_gives_one_digest(make, tmp_path):
    def saved(extension):
        return with_tables(make(), lambda table, name: save(table, tmp_path, extension, name))

    assert {digest(saved(extension)) for extension in FORMATS} == {digest(make())}


@pytest.mark.parametrize("make", JOBS)
def test_a_spreadsheet_with_a_title_and_a_total(make, tmp_path):
    def untidy(table, name):
        table = table.iloc[::-1, ::-1].assign(district=table.district.str.lower().str.strip())
        total = table.select_dtypes("number").sum().to_frame().T.assign(district="TOTAL")
        table = pd.concat([table, total.drop(columns="year", errors="ignore")])
        text = table.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
        (tmp_path / name).write_text(f"Returns\n\n{text}", "utf-8-sig", newline="\r\n")
        return tmp_path / name

    found = distvote.check(with_tables(make(), untidy))
    assert found["digest"] == digest(make())
    assert [rows["left_out"] for rows in found["inputs"].values()] == [{"total of other rows": 1}]


def test_shares_as_percentages():
    job = elections_job()
    job["elections"]["path"]["dem_share"] = (job["elections"]["path"].dem_share * 100).round(1)
    assert digest(job) == digest(elections_job())


def test_a_district_twice_in_a_year():
    job = elections_job()
    job["elections"]["path"].loc[1, "district"] = "ga1"
    with pytest.raises(InputError, match=r"row 2.*GA-01 in 2012 again"):
        cleaned(job)


def test_no_share_has_an_infinite_logit():
    job = elections_job()
    table = job["elections"]["path"].assign(same_party=0)
    table.loc[57:, ["dem_share", "same_party"]] = [[0, 0], [1, 0], [1, 1]]
    seats = cleaned(job | {"elections": {"path": table}}).data.elections.seats.tail(3)
    assert seats.status.tolist() == ["uncontested", "uncontested", "same-party"]
    assert seats.uncontested.tolist() == [-1, 1, 1]
    assert seats.dem_share.isna().all()


@pytest.mark.slow
def test_the_published_house_file_is_a_jobs_table(tmp_path):
    published = shared("data/house/1976-2024-house.tab.gz")
    inputs = cleaned({"kind": "logisticc", "elections": {"path": published}})
    seats = inputs.data.elections.seats.set_index(["year", "district"])
    assert inputs.rows["elections"].read == 33_807
    assert seats.status[2022, "ME-02"] == "unusable"
    assert any("ME-02 in 2022" in note for note in inputs.notes)
    # Its incumbents are unknown, so 1976 only supplies lags.
    assert "contested" not in set(seats.status[1976])
    assert seats.dem_share[1976].count() > 350

    distvote.read_mit_returns(published).to_csv(tmp_path / "seats.csv", index=False)
    again = cleaned({"kind": "logisticc", "elections": {"path": tmp_path / "seats.csv"}})
    pd.testing.assert_frame_equal(again.data.elections.seats, inputs.data.elections.seats)


def test_a_senate_file_has_six_year_terms():
    races = [
        race((f"Ann {state}son", D, 60 + year % 7), ("Bo Ray", R, 40), year=year, state=state)
        for year in range(2006, 2022, 2)
        for state in ["TX", "VA", "OH", "NY", "GA", "IA", "OR", "PA", "MN", "CO"]
    ]
    senate = pd.concat(races).assign(office="US SENATE", district="statewide")
    elections = cleaned({"kind": "logisticc", "elections": {"path": senate}}).data.elections
    assert (elections.term, len(elections.districts)) == (6, 20)
    assert (elections.seats.query("year >= 2012").incumbent == 1).all()


def test_groups_past_their_total_name_the_precinct():
    job = precincts_job()
    table = job["precincts"]["path"]
    table.loc[3, "latino"] += 1
    assert cleaned(job).rows["contests.0"].used == 12
    table.loc[3, "latino"] += 9
    with pytest.raises(InputError, match=r"groups of precinct P3 .* sum to"):
        cleaned(job)


def test_groups_whose_names_overlap_keep_their_own_numbers():
    job = precincts_job()
    people = cleaned(job).data.contests["Mayor"].people.sum("precinct")
    for group in ("latino", "non_latino"):
        np.testing.assert_allclose(people.sel(group=group), job["precincts"]["path"][group].sum())


@pytest.mark.parametrize("value", [-5, np.inf, np.nan, -666666666])
def test_an_impossible_precinct_count_names_its_cell(value):
    job = precincts_job()
    table = job["precincts"]["path"].astype({"d": float})
    table.loc[2, "d"] = value
    job["precincts"]["path"] = table
    with pytest.raises(InputError, match="row 3, column 'd'"):
        cleaned(job)
