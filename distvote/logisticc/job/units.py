"""What the workers of a `logisticc` job compute. Sections are named for the store's groups."""

from dataclasses import asdict

import numpy as np
import xarray as xr

from distvote.inference.convergence import Convergence
from distvote.inference.rounds import Sampling
from distvote.inference.stan import compiled
from distvote.logisticc.methods.design import build_design
from distvote.logisticc.methods.elections import Elections
from distvote.logisticc.methods.fitting import Fit, fit_refit
from distvote.logisticc.methods.forecast import NationalVote
from distvote.logisticc.methods.posterior import parameters, prior_moments
from distvote.logisticc.methods.refits import Refit
from distvote.logisticc.methods.scores import SEAT_SCORES
from distvote.logisticc.methods.stan import PROGRAM
from distvote.logisticc.methods.variants import Variant
from distvote.store.saved import Output, Saved


def save_elections(elections: Elections) -> Output:
    """Put the table in the store once, rather than in each of hundreds of tasks."""
    settings = {
        "term": elections.term,
        "redistricted": elections.redistricted,
        "presidents": list(elections.presidents.items()),
    }
    return {"seats": elections.seats.to_xarray().assign_attrs(settings)}


def _load_elections(saved: Saved) -> Elections:
    seats = saved["seats"]
    table = seats.to_dataframe().rename_axis(None)
    settings = seats.attrs
    return Elections(
        table, settings["term"], settings["redistricted"], dict(settings["presidents"])
    )


def compile_stan() -> Output:
    compiled(PROGRAM)
    return {}


def run_refit(
    table: Saved, refit: Refit, name: str, variant: Variant, sampling: Sampling, seed: int
) -> Output:
    """All the chains of one refit, and what is derived from them."""
    fit = fit_refit(_load_elections(table), refit, variant, sampling, seed)
    place = {"variant": [name], "refit": [refit.name]}
    posterior = parameters(fit.draws, fit.design).astype(np.float32).expand_dims(place)
    diverging = fit.draws.get("diverging", xr.zeros_like(fit.draws["dof"])).astype(bool)
    output = {
        "posterior": posterior.transpose("chain", "draw", ...),
        "sample_stats": xr.Dataset({"diverging": diverging}, attrs=asdict(fit.convergence)),
        "prior": prior_moments(fit.design),
    }
    if refit.kind == "held-out":
        return output | _forecast_sections(fit, name, None)
    if refit.kind == "in-sample":
        return output | {"described": fit.describe().astype(np.float32)}
    # A forecast ahead is a unit of its own, so that a new poll needs no refit.
    return output | {"draws": fit.draws}


def forecast_ahead(
    fitted: Saved,
    table: Saved,
    refit: Refit,
    name: str,
    variant: Variant,
    national_vote: NationalVote | None,
    seed: int,
) -> Output:
    elections = _load_elections(table)
    design = build_design(elections, variant, refit)
    fit = Fit(elections, design, fitted["draws"], read_convergence(fitted), seed)
    return _forecast_sections(fit, name, national_vote)


def pick_year(fitted: Saved, name: str, year: int) -> Output:
    """One year of an in-sample fit. Decades differ in length, so a year is the store's chunk."""
    described = fitted["described"].sel(year=[year]).expand_dims(variant=[name])
    return {"quantities": described.transpose("variant", "year", ..., "chain", "draw")}


def read_convergence(fitted: Saved) -> Convergence:
    return Convergence(**fitted.read("sample_stats", ()).attrs)


def _forecast_sections(
    fit: Fit, name: str, national_vote: NationalVote | None
) -> dict[str, xr.Dataset]:
    forecast = fit.forecast(national_vote).expand_dims("year").expand_dims(variant=[name])
    forecast = forecast.transpose("variant", "year", "district", "chain", "draw")
    forecast["dem_share"] = forecast["dem_share"].astype(np.float32)
    by_seat = [*SEAT_SCORES, "defeat_probability"]
    return {"forecast": forecast.drop_vars(by_seat), "by_seat": forecast[by_seat]}
