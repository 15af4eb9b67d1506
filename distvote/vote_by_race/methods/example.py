"""Small results to try queries on, made by the notebook methods with no files or store."""

from functools import cache

import xarray as xr

from distvote.inference.rounds import Sampling
from distvote.readers.districts import district_levels
from distvote.vote_by_race.methods.calibration import calibrate
from distvote.vote_by_race.methods.fitting import fit_vote_model
from distvote.vote_by_race.methods.model import vote_model
from distvote.vote_by_race.methods.simulate import CELLS, simulate_electorate


def example_results() -> xr.DataTree:
    """Twelve simulated districts in four states, by race and sex, calibrated both ways."""
    return _example().copy()


@cache
def _example() -> xr.DataTree:
    electorate = simulate_electorate(1, states=4, districts=12, respondents=2000)
    outcome = electorate.survey["vote"].map({"Republican": 1, "Democrat": 0})
    survey = electorate.survey.assign(district=electorate.survey["cd"], outcome=outcome)
    returns = electorate.results.set_index("cd").rename_axis("district")
    districts = district_levels(list(returns.index))
    model = vote_model(survey, districts, {name: CELLS[name] for name in ("race", "sex")})
    voters = electorate.truth["voters"].sum(["educ", "age"])
    return calibrate(
        model,
        fit_vote_model(model, Sampling(chains=2)),
        voters.assign_coords(region=("district", districts["region"].to_numpy())),
        returns.rename(columns={"rep_votes": "yes", "dem_votes": "no"}).to_xarray(),
        [electorate.targets[:3].rename(columns={"rep_share": "share"}).assign(se=0)],
    )
