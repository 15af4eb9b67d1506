import functools
import random

import pandas as pd
import pytest

from distvote.errors import InputError, RunError
from distvote.fetch import fetch_ces, fetch_mit
from distvote.readers import limits
from tests.fetch.services import Dataverse
from tests.helpers import command

SURVEY = random.Random(0).randbytes(2**19)
RETURNS = b"""year,state_po,office,district,candidate,party,candidatevotes
2024,WY,US HOUSE,0,ANN LEE,DEMOCRAT,25
2024,WY,US HOUSE,0,BO RAY,REPUBLICAN,75
"""


@pytest.fixture
def dataverse():
    with Dataverse() as service:
        service.publish("II2DB6", "cumulative_2006-2024.feather", SURVEY)
        service.publish("II2DB6", "cumulative_2006-2024.dta", b"stata")
        service.publish("II2DB6", "guide_cumulative_2006-2024.pdf", b"guide")
        service.publish("E9N6PH", "CES20_Common_OUTPUT_vv.dta", b"validated", ingested=True)
        service.publish("E9N6PH", "CES20_Common_OUTPUT_vv.csv", b"codes")
        service.publish("E9N6PH", "CES20_Common_OUTPUT.dta", b"first release")
        service.publish("IG0UN2", "1976-2024-house.csv", RETURNS, ingested=True)
        service.publish("IG0UN2", "sources-house.csv", b"sources")
        yield service


@pytest.fixture
def fetch(dataverse, tmp_path):
    return functools.partial(fetch_ces, output=tmp_path / "out", server=dataverse.url)


def downloads(dataverse):
    return [asked_range for path, asked_range in dataverse.requests if "storage" in path]


def test_the_cumulative_file_is_downloaded_once(dataverse, fetch):
    for options in ({}, {}, {"refresh": True}):
        (path,) = fetch(**options)
        assert (path.name, path.read_bytes()) == ("cumulative_2006-2024.feather", SURVEY)
    assert len(downloads(dataverse)) == 1


def test_a_new_release_comes_with_refresh(dataverse, fetch, capsys):
    fetch()
    dataverse.publish("II2DB6", "cumulative_2006-2026.feather", b"newer")
    assert fetch()[0].read_bytes() == SURVEY
    assert "--refresh" in capsys.readouterr().err
    assert fetch(refresh=True)[0].read_bytes() == b"newer"


def test_a_year_is_the_validated_stata_original(fetch):
    (path,) = fetch(2020)
    assert (path.name, path.read_bytes()) == ("CES20_Common_OUTPUT_vv.dta", b"validated")


@pytest.mark.parametrize("honours_ranges", [True, False])
@pytest.mark.parametrize("fault", ["cut", "cut silently"])
def test_a_download_that_is_cut_off_goes_on(dataverse, fetch, fault, honours_ranges):
    dataverse.faults, dataverse.honours_ranges = [fault, 503], honours_ranges
    assert fetch()[0].read_bytes() == SURVEY
    assert downloads(dataverse) == [None, *[f"bytes={2**18}-"] * 2]


@pytest.mark.parametrize(
    ("faults", "fault"),
    [
        (["cut"] * 4, "Cannot download"),
        (["corrupt"], "md5 checksum"),
        (["page"], "a web page.*\n.*in a browser from https://doi.org/10.7910/DVN/II2DB6"),
        ([403], "status 403"),
    ],
)
def test_a_failure_leaves_no_file_and_spoils_no_later_try(
    dataverse, fetch, tmp_path, faults, fault
):
    dataverse.faults = list(faults)
    with pytest.raises(RunError, match=fault):
        fetch()
    assert not (tmp_path / "out").exists()
    assert fetch()[0].read_bytes() == SURVEY


def test_a_damaged_cache_is_mended(fetch, tmp_path):
    fetch()
    max((tmp_path / "cache").rglob("*"), key=lambda path: path.stat().st_size).write_bytes(b"x")
    assert fetch()[0].read_bytes() == SURVEY


def test_an_edited_file_is_not_overwritten(fetch):
    (path,) = fetch()
    path.write_bytes(b"edited")
    with pytest.raises(InputError, match="--overwrite"):
        fetch()
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"edited"]
    assert fetch(overwrite=True)[0].read_bytes() == SURVEY


def test_a_published_name_cannot_leave_the_folder(dataverse, fetch, tmp_path):
    dataverse.publish("II2DB6", "../cumulative_2026.feather", b"newer")
    assert fetch() == [tmp_path / "out" / "cumulative_2026.feather"]


def test_what_cannot_be_had(dataverse, fetch, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no yearly CES of 2019"):
        fetch(2019)
    with pytest.raises(RunError, match="status 404"):
        fetch(2016)
    dataverse.publish("GDF6Z0", "guide.pdf", b"guide")
    with pytest.raises(RunError, match=r"expected one: 'guide\.pdf'"):
        fetch(2016)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        fetch(2020, output=tmp_path / "file")
    monkeypatch.setattr(limits, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        fetch()


def test_returns_come_as_published_and_by_seat(dataverse, tmp_path):
    published, seats = fetch_mit("house", tmp_path, server=dataverse.url)
    assert published.read_bytes() == RETURNS
    assert pd.read_csv(seats).dem_share.tolist() == [0.25]


def test_a_guestbook_is_named_and_a_file_saved_by_hand_is_accepted(dataverse, tmp_path):
    dataverse.guestbook = True
    fetch_house = functools.partial(
        command, "fetch", "mit", "--server", dataverse.url, cwd=tmp_path
    )
    done = fetch_house()
    assert (done.returncode, done.stdout) == (1, "")
    assert "sign its guestbook" in done.stderr
    assert "https://doi.org/10.7910/DVN/IG0UN2" in done.stderr
    (tmp_path / "by hand.tab").write_bytes(RETURNS)
    assert fetch_house("--file", "by hand.tab").stdout == "house_seats.csv\n"
    assert pd.read_csv(tmp_path / "house_seats.csv").dem_share.tolist() == [0.25]
