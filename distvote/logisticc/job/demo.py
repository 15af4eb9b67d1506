"""The `logisticc` demo: a simulated chamber, and forecasts of it against their truth."""

from pathlib import Path

import pandas as pd
import xarray as xr

from distvote.jobs.kind import TableOptions
from distvote.logisticc.job.tables import forecast_table
from distvote.logisticc.methods.simulate import simulate_elections

SEED = 1954
_JOB = f"""\
kind = "logisticc"
seed = {SEED}
years = [2004, 2020]
variants = ["default", "paper", "normal"]

[elections]
path = "elections.csv"

[forecast]
years = [2024]
"""


def write_demo(folder: Path) -> Path:
    simulation = simulate_elections(years=range(1982, 2025, 2), without_votes=[2024], seed=SEED)
    table = simulation.table
    table.to_csv(folder / "elections.csv", index=False)
    truth = table[["year", "uncontested"]].assign(
        district=table["state"] + table["district"].map("-{:02}".format),
        true_share=simulation.latent_share,
    )
    truth.to_csv(folder / "truth.csv", index=False)
    job = folder / "job.toml"
    job.write_text(_JOB, "utf-8")
    return job


def score_demo(results: xr.DataTree, folder: Path) -> pd.DataFrame:
    """By variant: the error of seats' forecasts, and how often 95% intervals cover the truth."""
    seats = forecast_table(results, TableOptions(interval=0.95))
    seats = seats.merge(pd.read_csv(folder / "truth.csv"))
    truth = seats.groupby("year")["true_share"].median().to_xarray()
    ends = results["forecast"]["median_seat"].compute().quantile([0.025, 0.975], ["chain", "draw"])
    lower, upper = ends.isel(quantile=0), ends.isel(quantile=1)
    # An unopposed seat's share is never seen, so no variant learns how lopsided it is.
    seats = seats[seats["uncontested"] == 0]
    by_variant = seats.assign(
        square=(seats["mean"] - seats["true_share"]) ** 2,
        covered=seats["true_share"].between(seats["lower"], seats["upper"]),
    ).groupby("variant", sort=False)
    table = pd.DataFrame({"seat_rmse": by_variant["square"].mean() ** 0.5})
    return table.assign(
        seats_in_95_interval=by_variant["covered"].mean(),
        medians_in_95_interval=((lower <= truth) & (truth <= upper)).mean("year").to_series(),
        median_interval_width=(upper - lower).mean("year").to_series(),
    ).reset_index()
