"""The `ecological` demo: simulated precincts, and each estimator's error against their truth."""

from pathlib import Path

import pandas as pd
import xarray as xr

from distvote.ecological.job.tables import estimators_table
from distvote.ecological.methods.simulate import (
    CONTESTS,
    GROUPS,
    PrecinctReturns,
    simulate_precincts,
)
from distvote.inference.summary import tidy
from distvote.jobs.kind import TableOptions

SEED = 1965
_KEYS = ["contest", "district", "group", "choice"]


def write_demo(folder: Path) -> Path:
    return write_simulation(simulate_precincts(SEED, districts=2), folder)


def write_simulation(returns: PrecinctReturns, folder: Path) -> Path:
    """Write the precincts, their truth and a job, and return the job file."""
    returns.table.to_csv(folder / "precincts.csv", index=False)
    truth = tidy(returns.truth[["share_of_voters"]], _KEYS).dropna()
    truth.to_csv(folder / "truth.csv", index=False)
    lines = [
        'kind = "ecological"',
        f"seed = {SEED}",
        '\n[precincts]\npath = "precincts.csv"\nid = "precinct"\ndistrict = "cd"\ntotal = "vap"',
        f"groups = {_inline(GROUPS)}",
    ]
    for name, choices in CONTESTS.items():
        lines.append(f'\n[[contests]]\nname = "{name}"\nchoices = {_inline(choices)}')
    job = folder / "job.toml"
    job.write_text("\n".join(lines) + "\n", "utf-8")
    return job


def score_demo(results: xr.DataTree, folder: Path) -> pd.DataFrame:
    """By group: each estimator's root mean square error among voters, and what covers the truth."""
    estimates = estimators_table(results, TableOptions()).query("quantity == 'share_of_voters'")
    table = estimates.merge(pd.read_csv(folder / "truth.csv"), on=_KEYS)
    truth, groups = table.share_of_voters, table.group
    errors = table[["rxc", "goodman", "homogeneous"]].sub(truth, axis=0)
    scores = ((errors**2).groupby(groups, sort=False).mean() ** 0.5).add_prefix("rmse_")
    return scores.assign(
        in_80_interval=truth.between(table.lower, table.upper).groupby(groups).mean(),
        in_bounds=truth.between(table.bound_lower, table.bound_upper).groupby(groups).mean(),
    ).reset_index()


def _inline(columns: dict[str, str]) -> str:
    return "{ " + ", ".join(f'{name} = "{column}"' for name, column in columns.items()) + " }"
