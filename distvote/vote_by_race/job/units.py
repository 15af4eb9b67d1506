"""What a vote-by-race job's workers do. Each function is one unit of work."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distvote.inference.convergence import diagnose
from distvote.inference.rounds import Round, join_rounds
from distvote.inference.summary import SAMPLE
from distvote.store.saved import Output, Saved
from distvote.vote_by_race.methods import calibration
from distvote.vote_by_race.methods.constraints import area_levels, constraints, group_variable
from distvote.vote_by_race.methods.fitting import SAMPLE_STATS, advance_chain
from distvote.vote_by_race.methods.model import VoteModel
from distvote.vote_by_race.methods.prior import DRAWS, prior_shares
from distvote.vote_by_race.methods.quantities import weighted_mean
from distvote.vote_by_race.methods.synthesis import synthesize
lazy from distvote.vote_by_race.methods.solver import Solver

_FIXED_BY_CALIBRATION = 1e-7


@dataclass(frozen=True)
class Known:
    """What one question's draws are calibrated to."""

    cell_design: xr.DataArray
    universe: str
    returns: xr.Dataset | None = None
    targets: Sequence[pd.DataFrame] = ()
    sources: Sequence[str] = field(default=(), compare=False)


def synthesize_group(**arguments: Any) -> Output:
    return {"population": xr.Dataset({"adults": synthesize(**arguments)})}


def join_population(groups: Sequence[Saved], places: xr.Dataset, knows_turnout: bool) -> Output:
    """A poll of voters alone weights the cells, but says nothing of turnout to publish."""
    people = xr.concat([group["population"] for group in groups], "district", join="exact")
    people = people.sel(district=places["district"]).assign_coords(places.coords)
    hides_turnout = "turnout" in people.dims and not knows_turnout
    return {"people": people, "population": people.sum("turnout") if hides_turnout else people}


def prepare_constraints(population: Saved, known: Known) -> Output:
    """Weight the cells, and refuse targets that are out of reach."""
    people = population["people"]["adults"]
    if "turnout" in people.dims:
        is_voters = known.universe == "voters"
        people = people.sel(turnout="voter", drop=True) if is_voters else people.sum("turnout")
    prepared = constraints(known.cell_design, people, known.returns, known.targets, known.sources)
    Solver(prepared).check_reach()
    return {"constraints": prepared}


def simulate_prior(model: VoteModel, known: Saved, draws: int, seed: int) -> Output:
    """The prior predictive check, with no more draws than the posterior has."""
    shares = prior_shares(model, known["constraints"]["weight"], min(draws, DRAWS), seed)
    return {"prior_predictive": shares.to_dataset()}


def sample_round(
    model: VoteModel,
    engine: str,
    this_round: Round,
    chain: int,
    prefix: str,
    earlier: Saved | None,
    seed: int,
) -> Output:
    """One round of one chain. Its sections hold every draw that is kept so far."""
    saved = {str(name): v.to_numpy() for name, v in earlier["state"].items()} if earlier else None
    new, state = advance_chain(model, engine, saved, this_round, np.random.default_rng(seed))
    statistics = [name for name in SAMPLE_STATS if name in new]
    sections = {"posterior": new.drop_vars(statistics), "sample_stats": new[statistics]}
    output = {}
    for name, draws in sections.items():
        kept = earlier[prefix + name].squeeze("chain", drop=True) if earlier else None
        output[prefix + name] = join_rounds(kept, draws).expand_dims(chain=[chain])
    unlabelled = {
        name: ([f"{name}_{axis}" for axis in range(np.ndim(value))], value)
        for name, value in state.items()
    }
    return output | {"state": xr.Dataset(unlabelled)}


def carry_reference(
    chains: Sequence[Saved], known: Saved, reference_chains: Sequence[Saved], reference_known: Saved
) -> Output:
    """The shifts that the reference outcome lends, and how its own converged."""

    def mean_coefficients(saved: Sequence[Saved], section: str) -> xr.DataArray:
        means = [_coefficients(chain, section).mean("draw") for chain in saved]
        return xr.concat(means, "chain").mean("chain")

    theirs = reference_known["constraints"]
    by_chain = [
        calibration.calibrate_draws(_coefficients(chain, "reference_posterior"), theirs, seed=0)[0]
        for chain in reference_chains
    ]
    shifts = xr.concat([chain["district_shift"] for chain in by_chain], "chain")
    shifts = shifts.sel(calibration="one-way").reset_coords(drop=True)
    carried = calibration.carry_shifts(
        mean_coefficients(chains, "posterior"),
        known["constraints"],
        mean_coefficients(reference_chains, "reference_posterior"),
        theirs,
        shifts.mean(SAMPLE),
    )
    return {
        "carried": xr.Dataset({"shift": carried}, attrs=carried.attrs),
        "convergence": xr.Dataset(attrs=asdict(diagnose(xr.Dataset({"reference shift": shifts})))),
    }


def calibrate_block(
    chain: Saved, draws: Sequence[int], known: Saved, carry: Saved | None, target_seed: int
) -> Output:
    """Calibrate the draws from `draws[0]` up to `draws[1]`."""
    coefficients = _coefficients(chain, "posterior").isel(draw=slice(*draws))
    carried = carry["carried"]["shift"] if carry else None
    shifts, estimates = calibration.calibrate_draws(
        coefficients, known["constraints"], target_seed, carried
    )
    return {"shifts": shifts, "estimates": estimates}


def _coefficients(chain: Saved, section: str) -> xr.DataArray:
    return chain.read(section, ["coefficients"])["coefficients"]


def diagnose_shares(blocks: Sequence[Saved], known: Saved, name: str) -> Output:
    """How one calibration's shares converged, by group in each district, area and the whole."""
    # Copied, so that each block's other calibrations are freed.
    parts = [
        block["estimates"].sel(calibration=name, drop=True).copy(deep=True) for block in blocks
    ]
    shares = xr.combine_by_coords(parts, coords="minimal", compat="override", join="exact")["share"]
    voters = calibration.group_voters(known["constraints"])
    group = group_variable(voters)
    watched: dict[str, xr.DataArray] = {}
    for level in [None, *area_levels(voters)]:
        pooled = weighted_mean(shares, voters, [level, group] if level else [group])
        # Skipping NaNs warns of groups with no voters, and xarray's muting fails between threads.
        spread = pooled.max(SAMPLE, skipna=False) - pooled.min(SAMPLE, skipna=False)
        is_fixed = spread <= _FIXED_BY_CALIBRATION
        label = f"{name} share" + (f" by {level}" if level else "")
        watched[label] = pooled.where(~is_fixed).reset_coords(drop=True)
    return {"convergence": xr.Dataset(attrs=asdict(diagnose(xr.Dataset(watched))))}
