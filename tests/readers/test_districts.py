import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.readers.districts import (
    OUTSIDE,
    district_columns,
    district_levels,
    read_districts,
    sort_districts,
)
from distvote.readers.states import STATES
from distvote.readers.table import read_table


def districts(columns, geography="congress", **options):
    table = read_table(pd.DataFrame(columns), optional=district_columns(geography))
    return read_districts(table, geography, **options).tolist()


@pytest.mark.parametrize(
    "spelling",
    [
        *["WY-AL", "WY-0", "WY-01", "wy1", "5600", 5600, "WYAL", "WY 00", "WY–01", "56-00"],
        *["Wyoming", "Wyoming at-large", "5001500US5600"],
        "Congressional District (at Large) (115th Congress), Wyoming",
    ],
)
def test_spellings_of_a_single_seat(spelling):
    assert districts({"cd": [spelling]}) == ["WY-01"]


@pytest.mark.parametrize(
    ("state", "district", "label"),
    [
        ("Wyoming", 0, "WY-01"),
        ("AK", "AL", "AK-01"),
        (6, 6.0, "CA-06"),
        ("06", "6.0", "CA-06"),
        ("CA", 601, "CA-01"),
        (None, 601, "CA-01"),
        (None, "0601", "CA-01"),
        (None, "AL-1", "AL-01"),
        ("west virginia", "CD 2", "WV-02"),
        (None, "West Virginia 2nd", "WV-02"),
        (None, "Texas’s 28th congressional district", "TX-28"),
        (None, "Congressional District 12 (118th Congress); New York", "NY-12"),
    ],
)
def test_a_state_and_a_district(state, district, label):
    assert districts({"State": [state], "District": [district]}) == [label]


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"cd": ["TX-01", "TX-00"]}, "row 2.*seat at large"),
        ({"cd": ["MT-AL", "MT-02"]}, "row 1.*seat at large"),
        ({"cd": ["7"]}, "names no state"),
        ({"cd": ["dict 7"]}, "names no state"),
        ({"cd": ["Viña 7"]}, "names no state"),
        ({"cd": ["TX-99"]}, "not a congressional district"),
        ({"cd": ["TX-01"], "state": ["OK"]}, "is in TX, but the row's state is OK"),
        ({"cd": ["1"], "state": ["Texs"]}, "'Texs' is not a state"),
        ({"cd": ["TX-01", None]}, "row 2.*a blank is not a district"),
    ],
)
def test_impossible_districts(columns, fault):
    with pytest.raises(InputError, match=fault):
        districts(columns)


def test_old_returns_have_statewide_seats_and_maps_that_change():
    columns = {"state": ["TX", "TX", "MT", "MT", "MT"], "district": [0, 1, 0, 1, 2]}
    years = pd.Series([1962, 1962, 2020, 2022, 2022], range(1, 6))
    found = districts(columns, statewide_ok=True, election=years)
    assert found == ["TX-AL", "TX-01", "MT-01", "MT-01", "MT-02"]


def test_places_without_a_seat_are_left_out_and_counted():
    table = read_table(pd.DataFrame({"cd": ["1198", "7298", "09ZZ", "0901", "Total"]}), ["cd"])
    assert read_districts(table).to_dict() == {4: "CT-01"}
    assert table.rows.left_out == {OUTSIDE: 3, "total of other rows": 1}


@pytest.mark.parametrize(
    ("state", "district", "label"),
    [
        ("MI", 110, "MI-110"),
        ("MI", "HD 007", "MI-07"),
        ("MI", "SD-7", "MI-07"),
        (None, "26007", "MI-07"),
        (None, 6001, "CA-01"),
        (None, "2707A", "MN-07A"),
        (None, "State House District 7 (2018), Michigan", "MI-07"),
        ("NH", "belknap 01", "NH-Belknap 1"),
        ("VT", "Washington-2", "VT-Washington 2"),
    ],
)
def test_state_chambers(state, district, label):
    assert districts({"state": [state], "district": [district]}, "state-lower") == [label]
    assert districts({"district": [label]}, "state-lower") == [label]


def test_the_job_can_give_the_state():
    assert districts({"district": [3]}, "state-upper", state="Ohio") == ["OH-03"]


def test_custom_labels_are_the_tables_own():
    labels = ["Ward 2", " ward  2", "Ward 2", "=1+1", 6.0]
    assert districts({"district": labels}, "custom") == [*["Ward 2"] * 3, "=1+1", "6"]


def test_natural_order():
    ordered = ["2", "10", "MI-09", "MI-99", "MI-100", "MN-07A", "MN-07B", "Ward 2", "Ward 10"]
    assert sort_districts(reversed(ordered)) == ordered


def test_the_census_divisions():
    levels = district_levels(f"{code}-01" for code in STATES)
    sizes = {"Northeast": 9, "Midwest": 12, "South": 16, "West": 13}
    assert levels.region.value_counts().to_dict() == sizes
    assert levels.division.nunique() == 9
    assert levels.loc["DE-01"].tolist() == ["DE", "South Atlantic", "South"]
    # FIPS codes follow the alphabetical order of the names.
    assert sorted(STATES.values(), key=lambda s: s.fips) == sorted(
        STATES.values(), key=lambda s: s.name
    )
