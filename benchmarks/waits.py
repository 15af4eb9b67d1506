"""Calibration, a query for one district, and the command's start, each beside a yardstick.

python -m benchmarks.waits
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import dask
import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

import distvote
from benchmarks.harness import SHARED, print_ratio, timed
from distvote.vote_by_race.methods.calibration import calibrate_draws


def fastest(action, repeats):
    return min(timed(action)[1] for _ in range(repeats))


def calibration(results):
    coefficients = results["posterior"]["coefficients"].compute()
    known = results["constant_data"].to_dataset().compute()
    known = known.assign(results["shifts"].to_dataset()[["target_given", "target_se"]].compute())
    design = known["cell_design"].values.reshape(-1, coefficients.sizes["predictor"])
    logits = coefficients.values[0, :50] @ design.T

    def one_pass():
        # On one block, reused, so that the yardstick pays for no logits and little memory traffic.
        shares = np.empty_like(logits)
        for _ in range(coefficients.sizes["chain"] * coefficients.sizes["draw"] // len(logits)):
            expit(logits, out=shares)

    ours = fastest(lambda: calibrate_draws(coefficients, known, seed=0), 3)
    print_ratio(
        "Calibration and pooling of 2,000 draws, beside one expit pass", ours, fastest(one_pass, 3)
    )


def one_district(results):
    def query(**where):
        cells = results["cells"]["share"].sel(calibration="two-way", **where)
        return cells.mean(["chain", "draw"]).compute()

    with dask.config.set(scheduler="synchronous"):
        one, nation = fastest(lambda: query(district="TX-28"), 5), fastest(query, 2)
    print_ratio("One district's mean cell shares, beside the nation's", one, nation)


def start():
    def run(*line):
        return fastest(lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True), 10)

    ours = run(Path(sys.executable).with_name("distvote"), "--help")
    print_ratio(
        "distvote --help, beside importing xarray", ours, run(sys.executable, "-c", "import xarray")
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        results = distvote.run(SHARED / "jobs/us2016.toml", store=f"{folder}/store", progress=False)
        with threadpool_limits(1):
            calibration(results)
            one_district(results)
    start()
