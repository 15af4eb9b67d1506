"""The synthetic population of `us2016`, beside SciPy's SLSQP with exact gradients.

Both solve the same 870 problems from each state group's unconstrained fit, on one core.

    python -m benchmarks.synthesis [--groups N]
"""

import argparse
from unittest import mock

import numpy as np
import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from benchmarks.harness import SHARED, print_ratio, timed
from distvote.readers.states import STATES
from distvote.vote_by_race.kernels import balanced_logit
from distvote.vote_by_race.kernels.balanced_logit import fit_balanced_logit
from distvote.vote_by_race.methods import synthesis
from distvote.vote_by_race.methods.simulate import AGE_EDGES, CELLS
from tests.vote_by_race.synthesis_reference import solve_with_scipy
from tests.vote_by_race.synthesis_tables import cube

EDUCATION = {
    **dict.fromkeys(["No HS", "High school graduate"], "HS or Less"),
    **dict.fromkeys(["Some college", "2-year"], "Some College"),
    "4-year": "4-Year",
    "Post-grad": "Post-Grad",
}


def state_groups():
    """The arguments of `synthesize` for each Census division."""

    def read(name):
        return pd.read_csv(SHARED / "data/us2016" / name).dropna(subset="cd")

    def divisions(districts):
        return np.array([STATES[district[:2]].division for district in districts])

    raw, results = read("survey.csv.gz"), read("results.csv")
    survey = pd.DataFrame(
        {
            "race": raw.race.where(raw.race.isin(CELLS["race"]), "Other"),
            "educ": raw.educ.map(EDUCATION),
            "age": pd.cut(
                2016 - raw.birthyr, [*AGE_EDGES[:-1], 200], right=False, labels=CELLS["age"]
            ),
            "sex": raw.gender,
        },
        dtype="category",
    ).assign(voted=raw.vv_turnout)
    joint = cube(read("population.csv").replace("Asian", "Other"), "race", "age", "sex")
    joint, education = joint.sel(race=CELLS["race"]), cube(read("education.csv"), "educ")
    turnout = xr.DataArray(results.total_votes / results.vap, {"district": list(results.cd)})
    surveyed, drawn = divisions(raw.cd), divisions(joint.district.values)
    return [
        (survey[surveyed == name], joint[drawn == name], [education], turnout)
        for name in np.unique(drawn)
    ]


def fit_with_scipy(design, counts, population, margin, tolerance, prior_scale):
    _, start = solve_with_scipy(design, counts, None, None, None, prior_scale)
    problems = zip(population, margin, np.broadcast_to(tolerance, len(margin)), strict=True)
    return np.array(
        [solve_with_scipy(design, counts, *problem, prior_scale, start)[0] for problem in problems]
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=9, help="how many divisions to use")
    groups = state_groups()[: parser.parse_args().groups]
    with mock.patch.object(
        balanced_logit, "fit_balanced_logit", wraps=fit_balanced_logit
    ) as solver:
        for group in groups:
            synthesis.synthesize(*group)
    problems = [call.args for call in solver.call_args_list]

    _, whole = timed(lambda: [synthesis.synthesize(*group) for group in groups])
    ours, seconds = timed(lambda: [fit_balanced_logit(*p).probabilities for p in problems])
    theirs, peer_seconds = timed(lambda: [fit_with_scipy(*problem) for problem in problems])
    gap = max(np.abs(a - b).max() for a, b in zip(ours, theirs, strict=True))
    print_ratio(f"Synthesis: {sum(map(len, ours))} problems, beside SLSQP", seconds, peer_seconds)
    print(f"largest difference in a probability {gap:.1e}; with labels and checks, {whole:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
