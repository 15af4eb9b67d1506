import re
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks import reading
from distvote.errors import InputError
from distvote.inference.rounds import MAX_DRAWS
from distvote.jobs.loading import load_job
from distvote.readers import limits
from distvote.readers.table import read_table
from tests.readers.samples import FORMATS, elections_job, precincts_job, read, save, small_job

ROWS = pd.DataFrame({"a": range(200), "b": 0})


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize(("limit", "fault"), [("MAX_ROWS", "rows"), ("MAX_VALUES", "values")])
def test_too_many_rows_or_values(tmp_path, monkeypatch, extension, limit, fault):
    path = save(ROWS, tmp_path, extension)
    monkeypatch.setattr(limits, limit, 199)
    with pytest.raises(InputError, match=f"more than 199 {fault}"):
        read_table(path, ["a"])
    monkeypatch.setattr(limits, limit, 200)
    assert len(read_table(path, ["a"])) == 200


@pytest.mark.parametrize("extension", ["csv.gz", "rds", "xlsx"])
def test_a_small_file_that_expands_too_far(tmp_path, monkeypatch, extension):
    path = save(pd.DataFrame({"a": np.zeros(3000)}), tmp_path, extension)
    limit = "MAX_TEXT_BYTES" if extension == "csv.gz" else "MAX_BYTES"
    monkeypatch.setattr(limits, limit, path.stat().st_size + 1)
    with pytest.raises(InputError, match="once decompressed"):
        read_table(path, ["a"])


def test_too_many_cells():
    job = small_job()
    job["cells"] = {"labels": {name: list("0123456789") for name in "uvwxyz"}}
    with pytest.raises(InputError, match="4 districts by 160,000,000 cells is past the limit"):
        read(job)


@pytest.mark.parametrize("extension", ["parquet", "feather"])
def test_long_texts_that_expand_too_far(tmp_path, monkeypatch, extension):
    path = save(pd.DataFrame({"a": [f"{n:05000}" for n in range(50)]}), tmp_path, extension)
    monkeypatch.setattr(limits, "MAX_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="once decompressed"):
        read_table(path, ["a"])


@pytest.mark.parametrize("make", [small_job, elections_job, precincts_job])
def test_too_many_draws(make):
    with pytest.raises(InputError, match=r"sampling\.draws"):
        load_job(make() | {"sampling": {"draws": MAX_DRAWS + 1}})


needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="caps and measures memory")


@pytest.mark.long
@needs_linux
@pytest.mark.parametrize("name", reading.OVERSIZED)
def test_the_real_limits_are_met_under_a_memory_cap(tmp_path, name):
    found = reading.check(reading.oversized_job(tmp_path, name), capped=True)
    assert found.exit_code == 2
    assert re.search("limit|less than or equal", found.messages)


@pytest.mark.long
@needs_linux
def test_a_stata_survey_of_700000_rows_and_100_columns(tmp_path):
    found = reading.check(reading.survey_job(tmp_path, 700_000))
    assert "700,000 rows read, 700,000 used" in found.messages
    assert found.peak_gib < 2
