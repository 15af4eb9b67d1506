"""python -m benchmarks.ecological PYTHON: the R × C sampler beside eiPack and PyEI.

PYTHON is the interpreter of an environment that has PyEI; eiPack is run by `Rscript`. All three fit
North Carolina's 2001 registration under a Gamma(4, 2) prior. distvote runs as it does by default,
on one core, with its diagnostics counted. eiPack has one core and PyEI two.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import SHARED, Score, Seconds, print_comparison, resident_mebibytes, timed
from distvote.ecological import fit_rxc, tabulate_precincts
from distvote.inference.rounds import Sampling

DATA = SHARED / "data/precincts/nc_registration_2001.csv"
GROUPS, CHOICES = ["white", "black", "natam"], ["dem", "rep", "non"]


def ours():
    table = pd.read_csv(DATA)
    precincts = tabulate_precincts(table[GROUPS], table[CHOICES])
    fit_rxc(precincts, sampling=Sampling(warmup=1, draws=4))  # compiles
    fit, seconds = timed(lambda: fit_rxc(precincts))
    return Score("distvote", seconds, fit.draws.share.to_numpy())


def peer(name, program, script, output, read):
    """Run a script that writes draws of people by group and choice, and prints its seconds."""
    line = [program, Path(__file__).with_name(script), DATA, output]
    printed, whole = timed(lambda: subprocess.check_output(line, text=True))
    seconds = Seconds(printed.split()[-1])
    seconds.mebibytes = whole.mebibytes - resident_mebibytes()
    people = read(output)
    return Score(name, seconds, people / people.sum(axis=-1, keepdims=True))


def read_eipack(path):
    columns = [f"ccount.{group}.{choice}" for group in GROUPS for choice in CHOICES]
    return pd.read_csv(path)[columns].to_numpy().reshape(2, -1, len(GROUPS), len(CHOICES))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        print_comparison(
            "R × C on 212 precincts: the 9 group × choice shares",
            ours(),
            peer("eiPack", "Rscript", "ecological_eipack.R", f"{folder}/draws.csv", read_eipack),
            peer("PyEI", sys.argv[1], "ecological_pyei.py", f"{folder}/draws.npy", np.load),
        )
