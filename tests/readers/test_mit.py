import functools

import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.readers import mit
from distvote.readers.states import SENATE_CLASSES, STATES
from distvote.readers.table import read_table
from tests.helpers import shared

D, R = "DEMOCRAT", "REPUBLICAN"
RELEASES = ["1976-2018-house.csv.gz", "1976-2024-house.tab.gz"]
SEAT = ["year", "state", "district"]


def race(*lines, year=2018, state="OH", district=1, **others):
    """Rows of the House file, from each ballot line's name, party and votes."""
    columns = {"year": year, "state_po": state, "office": "US HOUSE", "district": district}
    columns |= {"stage": "GEN", "runoff": False, "special": False, "writein": False} | others
    return pd.DataFrame(lines, columns=["candidate", "party", "candidatevotes"]).assign(**columns)


def seats(*races):
    return mit.read_mit_returns(pd.concat(races))


def seat(*races):
    (row,) = seats(*races).itertuples()
    return row


def test_a_candidates_lines_are_summed():
    row = seat(race(("Ann Lee", D, 45), ("ANN LEE", "WORKING FAMILIES", 10), ("Bo Ray", R, 50)))
    assert (row.dem_share, row.winner, row.uncontested) == (55 / 105, 1, 0)


def test_candidates_without_names_stay_apart():
    assert seat(race((None, D, 45), (None, R, 55))).dem_share == 0.45


def test_a_candidate_of_both_parties_is_unopposed():
    row = seat(race(("Ann Lee", D, 40), ("Ann Lee", R, 60)))
    assert (row.rep_votes, row.uncontested, row.same_party) == (100, -1, 0)


@pytest.mark.parametrize(
    ("party", "side"),
    [
        ("DEMOCRATIC-FARMER-LABOR", 1),
        ("democratic-npl", 1),
        ("INDEPENDENT-REPUBLICAN", -1),
        ("REGULAR DEMOCRACY", 0),
        ("NATIONAL DEMOCRAT", 0),
        ("WRITE-IN (REPUBLICAN)", 0),
    ],
)
def test_parties(party, side):
    assert seat(race(("Ann Lee", party, 60), ("Bo Ray", "GREEN", 5))).winner == side


@pytest.mark.parametrize("votes", [0, 1, -1])
def test_an_uncounted_seat_is_uncontested(votes):
    row = seat(race(("Bo Ray", R, votes), state="FL"))
    assert (row.uncontested, row.winner) == (-1, -1)
    assert np.isnan([row.dem_share, row.dem_votes, row.rep_votes]).all()


NOVEMBER = [("Ann Lee", D, 30), ("Bo Ray", R, 45), ("Cy Orr", D, 25)]
DECEMBER = [("Ann Lee", D, 22), ("Bo Ray", R, 18)]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"runoff": True}),
        ({"stage": "PRI", "special": True}, {"runoff": True}),
        ({"stage": None, "runoff": None, "special": True}, {}),
        ({"special": True, "runoff": True}, {}),
    ],
)
def test_the_round_that_decided_the_seat(first, second):
    assert seat(race(*NOVEMBER, **first), race(*DECEMBER, **second)).dem_share == 0.55


@pytest.mark.parametrize("stage", ["PRI", None])
def test_a_november_contest_that_is_not_marked_general(stage):
    assert seat(race(*DECEMBER, stage=stage, special=True)).dem_share == 0.55


def test_two_rounds_listed_as_one_give_no_share():
    row = seat(race(*NOVEMBER, *DECEMBER))
    assert row.flags == "two_rounds"
    assert np.isnan(row.dem_share)


def test_votes_for_nobody_are_ignored_and_counted():
    nobody = ["BLANK VOTE/SCATTERING", "Void", "WRITEIN", "CONTINUING BALLOTS", "TOTAL", None]
    lines = race(("Al Blank", D, 55), ("Bo Ray", R, 45), *[(name, None, 99) for name in nobody])
    table = read_table(lines, optional=mit.COLUMNS)
    assert mit.convert_returns(table).seats.dem_share.tolist() == [0.55]
    assert table.rows.left_out == {"blank, void or scattered votes": 5, "total of other rows": 1}


def test_a_write_in_is_a_partys_candidate_only_if_serious():
    ballot = race(("Bo Ray", R, 600))
    assert seat(ballot, race(("Ann Lee", D, 5), writein=True)).uncontested == -1
    assert seat(ballot, race(("Ann Lee", D, 400), writein=True)).dem_share == 0.4


def test_two_finalists_of_one_party():
    row = seat(race(("Ann Lee", D, 50), ("Cy Orr", D, 40), ("Bo Ray", R, 10)))
    assert (row.same_party, row.winner) == (1, 1)
    assert np.isnan(row.dem_share)


def test_a_seat_won_by_neither_party_has_no_share():
    row = seat(race(("Cy Orr", "INDEPENDENT", 70), ("Ann Lee", D, 10), ("Bo Ray", R, 20)))
    assert (row.winner, row.uncontested, row.flags) == (0, 0, "other_winner")
    assert np.isnan([row.dem_share, row.dem_votes]).all()


@pytest.mark.parametrize(
    ("before", "after", "district", "incumbent"),
    [
        ("Robert J. Luján, Jr.", 'BOB "B.J." LUJAN', 1, 1),
        ("Timothy Walz", "Tim Walz", 2, 1),
        ("Ann Lambert", "Ann Lambert-Lincoln", 1, 1),
        ("Ann Sensenbrenner", "Ann Sensenbrener", 1, 1),
        ("Ann Smith", "Lamar Smith", 2, 0),
        ("Ann Lee", "Ann Day", 1, 0),
    ],
)
def test_incumbents_are_found_by_name(before, after, district, incumbent):
    found = seats(
        race((before, D, 60), ("Bo Ray", R, 40), year=2016),
        race((after, D, 40), ("Bo Ray", R, 60), district=district),
    )
    np.testing.assert_array_equal(found.incumbent, [np.nan, incumbent])


def test_new_lines_open_a_decade_or_renumber_incumbents():
    names = [("Ann Lee", D, 9), ("Bo Ray", R, 9)]
    orders = {2010: names, 2012: names, 2014: names, 2016: names[::-1]}
    found = seats(
        *(race(x, year=y, district=d) for y in orders for d, x in enumerate(orders[y], start=1))
    )
    assert found.redrawn.tolist() == [0, 0, 1, 1, 0, 0, 1, 1]
    assert found.incumbent.tolist()[-2:] == found.seat_party.tolist()[-2:] == [-1, 1]


@pytest.mark.parametrize(
    ("races", "fault"),
    [
        ([race(*DECEMBER)] * 2, "row 3, column 'candidate': 'Ann Lee' is listed a second time"),
        ([race(("Ann Lee", D, -5))], "row 1, column 'candidatevotes': '-5' is negative"),
        ([race(*DECEMBER, office="US PRESIDENT")], "'US PRESIDENT' is none of"),
        ([race(*DECEMBER), race(*DECEMBER, office="US SENATE")], "a second office"),
        ([race(("Blank", None, 5))], "names no candidate"),
    ],
)
def test_impossible_returns(races, fault):
    with pytest.raises(InputError, match=fault):
        seats(*races)


SENATE = """\
year,state,state_po,office,district,stage,special,candidate,party_detailed,writein,mode,\
candidatevotes,totalvotes,party_simplified
2014,GEORGIA,GA,US SENATE,statewide,gen,FALSE,BO RAY,REPUBLICAN,FALSE,total,55,100,REPUBLICAN
2014,GEORGIA,GA,US SENATE,statewide,gen,FALSE,AL DAY,DEMOCRAT,FALSE,total,45,100,DEMOCRAT
2016,GEORGIA,GA,US SENATE,statewide,gen,FALSE,ED FOX,REPUBLICAN,FALSE,total,1,1,REPUBLICAN
2020,GEORGIA,GA,US SENATE,statewide,gen,FALSE,BO RAY,REPUBLICAN,FALSE,total,49,97,REPUBLICAN
2020,GEORGIA,GA,US SENATE,statewide,gen,FALSE,ANN LEE,DEMOCRAT,FALSE,total,48,97,DEMOCRAT
2020,GEORGIA,GA,US SENATE,statewide,gen,TRUE,CY ORR,DEMOCRAT,FALSE,total,33,73,DEMOCRAT
2020,GEORGIA,GA,US SENATE,statewide,gen,TRUE,DI POE,REPUBLICAN,FALSE,total,40,73,REPUBLICAN
2021,GEORGIA,GA,US SENATE,statewide,runoff,FALSE,BO RAY,REPUBLICAN,FALSE,total,49,100,REPUBLICAN
2021,GEORGIA,GA,US SENATE,statewide,runoff,FALSE,ANN LEE,DEMOCRAT,FALSE,total,51,100,DEMOCRAT
2021,GEORGIA,GA,US SENATE,statewide,runoff,TRUE,CY ORR,DEMOCRAT,FALSE,total,52,100,DEMOCRAT
2021,GEORGIA,GA,US SENATE,statewide,runoff,TRUE,DI POE,REPUBLICAN,FALSE,total,48,100,REPUBLICAN
2022,GEORGIA,GA,US SENATE,statewide,GEN RUNOFF,False,CY ORR,DEMOCRAT,False,TOTAL,53.0,100,DEMOCRAT
2022,GEORGIA,GA,US SENATE,statewide,GEN RUNOFF,False,GUS HO,REPUBLICAN,False,TOTAL,47.0,100,OTHER
2020,ARIZONA,AZ,US SENATE,statewide,gen,TRUE,IO KEY,DEMOCRAT,FALSE,total,51,51,DEMOCRAT
"""


def test_the_senate_has_a_seat_for_each_class(tmp_path):
    (tmp_path / "senate.csv").write_text(SENATE)
    table = read_table(tmp_path / "senate.csv", optional=mit.COLUMNS)
    found = mit.convert_returns(table).seats
    assert found[SEAT].to_numpy().tolist() == [
        [2014, "GA", 2],
        [2016, "GA", 3],
        [2020, "GA", 2],
        [2022, "GA", 3],
    ]
    np.testing.assert_array_equal(found.dem_share, [0.45, np.nan, 0.51, 0.53])
    # The senator of 2022 won the special election of 2020.
    np.testing.assert_array_equal(found.incumbent, [np.nan, np.nan, -1, 1])
    assert not found.redrawn.any()
    assert table.rows.left_out["special election for the Senate"] == 3


def test_every_state_is_in_two_senate_classes():
    members = [state for states in SENATE_CLASSES.values() for state in states]
    assert sorted(members) == sorted([*STATES] * 2)


@functools.cache
def published(release):
    return mit.read_mit_returns(shared(f"data/house/{release}")).set_index(SEAT)


def same_share(ours, theirs):
    """For each seat that either table has as contested, whether they agree."""
    theirs = theirs.dem_share.loc[ours.index]
    return ((ours.dem_share - theirs).abs() <= 0.001)[ours.dem_share.notna() | theirs.notna()]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.slow
def test_the_published_files_match_an_independent_panel(release):
    ours = published(release)
    panel = pd.read_csv(shared("data/house/panel.csv"), index_col=SEAT)
    assert set(ours.groupby("year").size()) == {435}
    assert same_share(ours, panel).mean() >= 0.99
    assert ours.incumbent.loc[1976].isna().all()
    later = ours.incumbent.loc[1978:]
    assert (later == panel.incumbent.loc[later.index]).mean() >= 0.97


@pytest.mark.slow
def test_the_two_releases_agree_but_for_corrections():
    assert same_share(*map(published, RELEASES)).mean() >= 0.998


def test_the_odd_races_of_the_published_file():
    ours = published(RELEASES[1])
    assert ours.index[ours["flags"].str.contains("implausible")].tolist() == [(2022, "ME", 2)]
    assert np.isnan(ours.dem_share[2022, "ME", 2])
    assert ours.dem_votes[1996, "TX", 5] == 70_922
    assert ours.dem_votes[2006, "TX", 23] == 38_256
    assert ours.rep_votes[2006, "TX", 22] == 61_938
    assert ours.winner[2024, "ME", 2] == 1


def test_the_order_of_the_rows_does_not_matter():
    lines = pd.read_csv(shared(f"data/house/{RELEASES[1]}"), dtype=str).query("year >= '2018'")
    shuffled = lines.sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(seats(shuffled), seats(lines))
