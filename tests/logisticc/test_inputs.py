"""What `check` understands of a table and a job, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pytest

import distvote
from distvote.logisticc import clean_elections, held_out, simulate_elections
from distvote.logisticc.methods.covariates import code_covariates, link_seats, president


def check(table, **keys):
    return distvote.check({"kind": "logisticc", "elections": {"path": table}} | keys)


def test_spelling_and_order_do_not_matter(table):
    other = table.assign(
        district=table["state"].str.lower() + table["district"].astype(str),
        incumbent=table["incumbent"].map({1: "D", -1: "Republican", 0: "open"}),
        notes="ignored",
    )
    other = other.drop(columns="state").sample(frac=1, random_state=0).rename(columns=str.upper)
    assert check(other)["digest"] == check(table)["digest"]
    table.loc[100, "incumbent"] = 1 - abs(table.loc[100, "incumbent"])
    assert check(other)["digest"] != check(table)["digest"]


def test_a_total_row_is_left_out(table):
    found = check(pd.concat([table, pd.DataFrame({"state": ["Total"]})], ignore_index=True))
    assert found["inputs"]["elections"]["left_out"] == {"total of other rows": 1}
    assert found["digest"] == check(table)["digest"]


def test_votes_and_percentages_give_the_same_shares(table, elections):
    share = table["dem_share"].fillna((table["uncontested"] + 1) / 2)
    bare = table.drop(columns=["dem_share", "uncontested", "redrawn"])
    for other in (
        bare.assign(dem_votes=1e5 * share, rep_votes=1e5 * (1 - share)),
        bare.assign(dem_share=100 * share),
        bare.assign(dem_share=share, dem_votes=1, rep_votes=1),
    ):
        pd.testing.assert_frame_equal(clean_elections(other).seats, elections.seats)


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda table: {"incumbent": table["incumbent"].abs()}, "are all of one party"),
        (lambda table: {"incumbent": -table["incumbent"]}, "incumbents lose"),
        (lambda table: {"winner": np.sign(0.5 - table["dem_share"])}, "winner the other"),
        (
            lambda table: {"dem_votes": 1e4 * (1 - table["dem_share"]), "rep_votes": 5e3},
            "rep_votes the other",
        ),
    ],
)
def test_miscoded_parties_are_refused(table, change, fault):
    with pytest.raises(distvote.InputError, match=fault):
        check(table.assign(**change(table)))


def test_a_blank_among_shares_is_not_refilled_from_votes():
    table = pd.DataFrame(
        {
            "year": 2004,
            "district": ["OH-1", "OH-2", "OH-3", "OH-4"],
            "incumbent": 0,
            "dem_share": [0.4, None, None, None],
            "dem_votes": [40, 20, 0, 0],
            "rep_votes": [60, 70, 70, 70],
            "uncontested": [0, 0, 0, None],
        }
    )
    statuses = clean_elections(table).seats["status"].tolist()
    assert statuses == ["contested", "unusable", "unusable", "uncontested"]
    # A column with no share at all is as good as absent.
    assert clean_elections(table.assign(dem_share=None)).seats["dem_share"][1] == 20 / 90


def test_votes_beside_a_blank_share_are_counted(table):
    table.loc[table["dem_share"].first_valid_index(), "dem_share"] = np.nan
    votes = np.where(table["uncontested"] == 0, 10, np.nan)
    found = check(table.assign(dem_votes=votes, rep_votes=votes))
    assert found["inputs"]["elections"]["adjusted"] == {"votes beside a blank share unused": 1}


def test_gaps_in_a_staggered_chamber_are_reported():
    table = simulate_elections(years=range(2002, 2021, 2), staggered=True, seed=2).table
    last_time = table["year"] == 2018

    def notes(rows):
        return " ".join(check(rows, years=[2010, 2020], forecast={"years": 2020})["notes"])

    assert "totals" not in notes(table)
    assert "The totals of 2020 cover 67 seats, of up to 100" in notes(table[~last_time])
    table.loc[last_time, ["dem_share", "uncontested"]] = np.nan, 0
    assert "not up in 2020 whose last election has no result: 33" in notes(table)


def test_the_papers_covariates():
    table = pd.DataFrame(
        {
            "year": [2016] * 4 + [2018] * 4,
            "district": ["OH-1", "OH-2", "OH-3", "TX-1"] * 2,
            "dem_share": [0.4, 0.45, 1, 0.3, 0.45, 0.5, 0.8, 0],
            "incumbent": [-1, -1, 1, -1, 0, 0, 1, -1],
            "involuntary": [0, 0, 0, 0, 0, 1, 0, 0],
        }
    )
    seats = link_seats(clean_elections(table)).query("year == 2018")
    expected = {
        "rep_incumbent": [0, 0, 0, 1],
        "rep_retirement": [1, 0, 0, 0],
        "involuntary": [0, 1, 0, 0],
        "south": [0, 0, 0, 1],
        "uncontested": [0, 0, 0, -1],
        "lag_uncontested": [0, 0, 1, 0],
        "midterm_penalty": [0, 0, 0, -1],
    }
    assert code_covariates(seats, list(expected)).T.tolist() == list(expected.values())
    np.testing.assert_array_equal(seats["lag_share"], [0.4, 0.45, np.nan, 0.3])


def test_the_presidents_party_on_election_day(elections):
    known = {1932: -1, 1934: 1, 1952: 1, 1954: -1, 1966: 1, 1974: -1, 1980: 1, 1992: -1}
    known |= {1994: 1, 2006: -1, 2016: 1, 2017: -1, 2020: -1, 2024: 1, 2026: -1, 2028: -1}
    assert president(elections, pd.Series(list(known))).tolist() == list(known.values())


def test_odd_year_elections(table):
    elections = clean_elections(table.assign(year=table["year"] - 1).drop(columns="redrawn"))
    assert held_out(elections, 2015).years == (2013, 2017, 2019)


def test_short_decades_and_absent_covariates_are_reported(table):
    notes = check(table.drop(columns=["involuntary", "lost_primary"]), years=[2008, 2020])["notes"]
    assert any(note.startswith("Skipped 2008, 2010") for note in notes)
    assert any("left out of every fit" in note and "involuntary" in note for note in notes)


def changed(table, column, value):
    table = table.astype({column: object})
    table.loc[70, column] = value
    return table


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda t: pd.concat([t, t.iloc[[70]]], ignore_index=True), "in 2004 again, as in row"),
        (lambda t: changed(t, "dem_share", 1.2), "'dem_share': '1.2' is not a proportion"),
        (lambda t: changed(t, "dem_share", -0.1), "'-0.1' is not a proportion"),
        (lambda t: changed(t, "incumbent", "yes"), "'incumbent': 'yes' is none of"),
        (lambda t: changed(t, "year", 4), "'4' is not a year"),
        (lambda t: t.drop(columns="dem_share"), "has no column 'dem_votes'"),
        (lambda t: t[t["year"].between(2008, 2016)], "no decade has 3 elections"),
        (lambda t: t.groupby("year").head(2), "A fit needs 10"),
        (lambda t: t.assign(year=t["year"] + 20), "midterm of 2030 is not known"),
    ],
)
def test_bad_tables(table, damage, message):
    with pytest.raises(distvote.InputError, match=re.escape(message)):
        check(damage(table))


POLL = {"mean": 0.5, "sd": 0.02}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"variants": ["papr"]}, "Did you mean 'paper'?"),
        ({"years": [2020, 2004]}, "earlier year first"),
        ({"forecast": {"years": [2024]}}, "no rows for 2024"),
        ({"forecast": {"years": [2006]}}, "1 fittable elections before 2006"),
        ({"forecast": {"years": [2018, 2020], "national_vote": POLL}}, "one year's poll"),
        ({"forecast": {"years": 2020, "national_vote": POLL | {"mean": 52}}}, "mean is 52"),
        ({"model": {"covariates": ["money"]}}, "has no column 'money'"),
        ({"model": {"covariates": ["lean"]}}, "name of a built-in"),
        ({"model": {"covariates": ["dem_share"]}}, "its own meaning"),
        ({"model": {"priors": {"lagg": POLL}}}, "model.priors names 'lagg'"),
        ({"sampling": {"draws": 100_000}}, "exceed the limit"),
    ],
)
def test_bad_jobs(table, keys, message):
    with pytest.raises(distvote.InputError, match=re.escape(message)):
        check(table.assign(lean=1), **keys)


def test_a_job_extends_the_presidents(table):
    presidents = {"2030": "D", "2034": "D", "2038": "R"}
    found = check(table.assign(year=table["year"] + 20), presidents=presidents)
    assert any("8 held-out" in note for note in found["notes"])
