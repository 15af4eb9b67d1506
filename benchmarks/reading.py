"""Time and memory of `distvote check` on a wide Stata survey, and on inputs past each limit.

Run `python benchmarks/reading.py`, on Linux. It needs 2 GB of temporary disk space.
"""

import gzip
import itertools
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from distvote.readers import limits
from distvote.readers.categories import DEFAULT_LABELS
from distvote.readers.states import STATES

MEMORY_CAP = 2**30
DISTRICTS = [f"{state}-{number:02}" for state in STATES for number in range(1, 10)]
JOB = """\
kind = "vote-by-race"
[population]
joint = "population.csv"
[survey]
outcome = { column = "vote", yes = "R", no = "D" }
"""
# The child reports its own peak: the one that a parent is told starts from the parent's size.
_MEASURED_COMMAND = """\
import atexit
from distvote.commands.main import main
atexit.register(lambda: print(*[x.split()[1] for x in open("/proc/self/status") if "VmHWM" in x]))
main()
"""


@dataclass
class Check:
    exit_code: int
    cpu_seconds: float
    peak_gib: float
    messages: str


def check(job, capped=False):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    line = [sys.executable, "-c", _MEASURED_COMMAND, "check", str(job)]
    start = _children_cpu_seconds()
    done = subprocess.run(line, capture_output=True, text=True, preexec_fn=cap if capped else None)
    seconds, peak = _children_cpu_seconds() - start, int(done.stdout.split()[-1]) / 2**20
    return Check(done.returncode, seconds, peak, done.stdout + done.stderr)


def _children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_job(folder, survey, more=""):
    cells = itertools.product(DISTRICTS, *DEFAULT_LABELS.values())
    population = pd.DataFrame(cells, columns=["cd", *DEFAULT_LABELS]).assign(count=3000)
    population.to_csv(folder / "population.csv", index=False)
    (folder / "job.toml").write_text(f'{JOB}path = "{survey}"\n{more}\n')
    return folder / "job.toml"


def survey_job(folder, rows, columns=100):
    """A job whose Stata survey has seven columns that it needs, and doubles in the rest."""
    rng = np.random.default_rng(0)
    labels = {"cd": DISTRICTS, **DEFAULT_LABELS, "vote": ["D", "R"], "vv_turnout": ["No", "Yes"]}
    survey = {
        name: pd.Categorical.from_codes(rng.integers(len(choices), size=rows), choices)
        for name, choices in labels.items()
    }
    survey |= dict.fromkeys([f"q{n}" for n in range(columns - len(labels))], rng.random(rows))
    pd.DataFrame(survey).to_stata(folder / "survey.dta", write_index=False, version=118)
    return write_job(folder, "survey.dta")


def _repeated_gzip(path, head, line, lines):
    """Gzip members can be joined, so a huge file is made from one compressed megabyte."""
    per_block = 2**20 // len(line)
    path.write_bytes(
        gzip.compress(head) + gzip.compress(line * per_block) * (lines // per_block + 2)
    )


def _too_long():
    return pd.DataFrame({"vote": np.zeros(limits.MAX_ROWS + 1, np.int8)})


_WIDE = b"vote,cd,district,dist,geoid,st,state,year,race,ethnicity,educ,education,edu,age,birthyr,"
_WIDE += b"sex,female,gender,gender4,male,hispanic,hisp,latino,voted,turnout\n"
_MANY_CELLS = "[cells.labels]\n" + "".join(f"{name} = {list(range(10))}\n" for name in "uvwxyz")
OVERSIZED = {
    "rows.csv.gz": lambda path: _repeated_gzip(path, b"vote\n", b"R\n", limits.MAX_ROWS),
    "values.csv.gz": lambda path: _repeated_gzip(path, _WIDE, b"1," * 24 + b"1\n", 4_100_000),
    "bytes.csv.gz": lambda path: _repeated_gzip(path, b"vote\n", b"0", 20 * limits.MAX_TEXT_BYTES),
    "bytes.dta.gz": lambda path: _repeated_gzip(path, b"", b"0", 10 * limits.MAX_BYTES),
    "rows.dta": lambda path: _too_long().to_stata(path, write_index=False),
    "rows.parquet": lambda path: _too_long().to_parquet(path),
    "rows.feather": lambda path: _too_long().to_feather(path),
    "cells": _MANY_CELLS,
    "draws": "[sampling]\ndraws = 1_000_000_000",
}
"""How to write each survey that is past a limit, or else the job's keys that are."""


def oversized_job(folder, name):
    if isinstance(OVERSIZED[name], str):
        return write_job(folder, "survey.csv", OVERSIZED[name])
    OVERSIZED[name](folder / name)
    return write_job(folder, name)


def main():
    def show(label, found):
        print(f"{label:<16}{found.exit_code:>5}{found.cpu_seconds:>9.1f}{found.peak_gib:>10.2f}")

    with tempfile.TemporaryDirectory() as folder:
        print(f"{'Stata, 100 wide':<16}{'exit':>5}{'CPU s':>9}{'peak GiB':>10}")
        for rows in (175_000, 350_000, 700_000):
            show(f"{rows:,} rows", check(survey_job(Path(folder), rows)))
        print(f"\nPast a limit, with memory capped at {MEMORY_CAP / 2**30:g} GiB")
        for name in OVERSIZED:
            show(name, check(oversized_job(Path(folder), name), capped=True))


if __name__ == "__main__":
    main()
