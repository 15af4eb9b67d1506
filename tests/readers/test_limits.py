import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from distvote.errors import InputError
from distvote.readers import limits
from distvote.readers.table import read_table
from tests.readers.samples import FORMATS, read, save, small_job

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
    monkeypatch.setattr(limits, "MAX_BYTES", path.stat().st_size + 1)
    with pytest.raises(InputError, match="once decompressed"):
        read_table(path, ["a"])


def test_too_many_cells():
    job = small_job()
    job["cells"] = {"labels": {name: list("0123456789") for name in "uvwxyz"}}
    with pytest.raises(InputError, match="4 districts by 160,000,000 cells is past the limit"):
        read(job)


def peak_and_output(code):
    """The peak memory in GiB of a fresh Python that runs `code`, and what it printed."""
    peak = "\nprint([x.split()[1] for x in open('/proc/self/status') if 'VmHWM' in x][0])"
    done = subprocess.run([sys.executable, "-c", code + peak], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    *output, kibibytes = done.stdout.splitlines()
    return int(kibibytes) / 2**20, "\n".join(output)


needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads memory from /proc")


@pytest.mark.long
@needs_linux
@pytest.mark.parametrize(("line", "blocks", "fault"), [(b"0", 2100, "GiB"), (b"0\n", 20, "rows")])
def test_the_real_limits_are_met_in_little_memory(tmp_path, line, blocks, fault):
    path = tmp_path / "big.csv.gz"
    path.write_bytes(gzip.compress(line * 2**20) * blocks)
    peak, output = peak_and_output(
        "from distvote.readers.table import read_table\n"
        f"try: read_table({str(path)!r})\n"
        "except ValueError as error: print(error)"
    )
    assert fault in output
    assert peak < 0.5


@pytest.mark.long
@needs_linux
def test_a_stata_survey_of_700000_rows_and_100_columns(tmp_path):
    survey = small_job(700_000)["survey"]["path"]
    survey = survey.astype(dict.fromkeys(["race", "educ", "age", "sex", "vote"], "category"))
    filler = pd.DataFrame(np.ones((len(survey), 93)), columns=[f"q{n}" for n in range(93)])
    survey.join(filler).to_stata(tmp_path / "wide.dta", write_index=False, version=118)
    peak, output = peak_and_output(
        "from tests.readers.samples import read, small_job\n"
        "job = small_job()\n"
        f"job['survey']['path'] = {str(tmp_path / 'wide.dta')!r}\n"
        "print(len(read(job).data.survey))"
    )
    print(f"peak memory {peak:.2f} GiB")
    assert output == "700000"
    assert peak < 2
