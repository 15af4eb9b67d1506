"""Fitting one variant to one set of years, and what is derived from the fit."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import xarray as xr

from distvote.inference.convergence import Convergence
from distvote.inference.rounds import Sampling, sample_chains
from distvote.logisticc.methods import native, stan
from distvote.logisticc.methods.design import Design, build_design
from distvote.logisticc.methods.elections import Elections
from distvote.logisticc.methods.forecast import (
    NationalVote,
    YearDraws,
    add_up,
    condition_on_poll,
    draw_shares,
    draw_year,
)
from distvote.logisticc.methods.observed import continuing_shares
from distvote.logisticc.methods.posterior import monitored
from distvote.logisticc.methods.quantities import describe_year, imputed_shares
from distvote.logisticc.methods.refits import Refit
from distvote.logisticc.methods.scores import score_seats
from distvote.logisticc.methods.variants import Variant, find_variant

DRAWS = 500
"""Kept per chain, unless the job says otherwise."""


@dataclass(frozen=True)
class Fit:
    """The posterior of one refit."""

    elections: Elections
    design: Design
    draws: xr.Dataset
    convergence: Convergence
    seed: int

    def forecast(self, national_vote: NationalVote | None = None) -> xr.Dataset:
        """Draws of the forecast year's seats and chamber, with each seat's chance of defeat.

        Seats that have a result and the status `contested` are scored against it.
        """
        year = self.design.refit.target
        if year is None:
            raise ValueError("An in-sample fit forecasts no year. Use describe().")
        rng = np.random.default_rng([self.seed, year])
        drawn = draw_year(self.design, self.draws, year, rng)
        if national_vote:
            drawn = condition_on_poll(drawn, national_vote, rng)
        predictive = drawn.predictive()
        shares = draw_shares(drawn.seats, predictive, rng)
        continuing = continuing_shares(self.elections, year)
        median_seat, dem_seats = add_up(shares, continuing)
        majority = dem_seats > (shares.shape[-1] + len(continuing)) / 2
        forecast = xr.Dataset(
            {
                "dem_share": (("chain", "draw", "district"), shares),
                "median_seat": (("chain", "draw"), median_seat),
                "dem_seats": (("chain", "draw"), dem_seats),
                "majority_probability": majority.mean(),
                "defeat_probability": ("district", _defeat_probability(drawn, rng)),
            },
            coords={"district": drawn.seats["district"].to_numpy(object), "year": year},
        ).assign_coords(chain=self.draws["chain"], draw=self.draws["draw"])

        # Only here, with every draw made, are the year's votes looked at.
        actual = self.elections.seats.loc[drawn.seats.index]
        scored = (actual["status"] == "contested").to_numpy()
        scores = score_seats(
            predictive.select(scored), shares[..., scored], actual["dem_share"].to_numpy()[scored]
        )
        for name, values in scores.items():
            forecast[name] = ("district", np.full(len(scored), np.nan))
            forecast[name].values[scored] = values
        return forecast

    def describe(self) -> xr.Dataset:
        """By fitted year: coefficients, incumbency advantage, concentration, bias and the rest."""
        years = list(self.design.refit.years)
        described = [
            describe_year(self.design, self.draws, year, np.random.default_rng([self.seed, year]))
            for year in years
        ]
        by_year = xr.concat(described, "year", join="exact").assign_coords(year=years)
        return by_year.assign(imputed_lag=imputed_shares(self.design, self.draws))


def fit_refit(
    elections: Elections,
    refit: Refit,
    variant: str | Variant = "default",
    sampling: Sampling | None = None,
    seed: int = 0,
) -> Fit:
    """Sample one refit until μ and the scales converge. Check `convergence` on the result.

    >>> from distvote.logisticc import clean_elections, held_out, simulate_elections
    >>> elections = clean_elections(simulate_elections(seed=1).table)
    >>> fit = fit_refit(elections, held_out(elections, 2018), "paper")
    >>> fit.convergence.converged, fit.forecast()["dem_share"].shape
    (True, (4, 500, 100))
    """
    sampling, variant = sampling or Sampling(), find_variant(variant)
    design = build_design(elections, variant, refit)
    engine = stan if sampling.engine == "stan" or variant.errors == "beta" else native
    draws, convergence = sample_chains(
        partial(engine.advance, design),
        partial(monitored, design=design),
        sampling.rounds(warmup=engine.WARMUP, draws=DRAWS, thin=engine.THIN),
        sampling.chains,
        seed,
    )
    return Fit(elections, design, draws, convergence, seed)


def _defeat_probability(drawn: YearDraws, rng: np.random.Generator) -> np.ndarray:
    """P(the holder's party gets under half) if every holder ran again; NaN where none holds."""
    seats = drawn.seats
    holder = seats["holder"].to_numpy()
    # Where only the other party stood, the holder's running makes a contest.
    contest = seats["uncontested"] * holder < 0
    changes = {
        "incumbent": seats["holder"],
        "uncontested": seats["uncontested"].mask(contest, 0.0),
        "same_party": seats["same_party"] & ~contest,
    }
    shares = draw_shares(seats.assign(**changes), drawn.predictive(**changes), rng)
    defeated = (holder * (shares - 0.5) < 0).mean(axis=(0, 1))
    return np.where(holder == 0, np.nan, np.where(seats["lost_primary"], 1.0, defeated))
