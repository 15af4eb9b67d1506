"""What an in-sample fit says about each year's electoral system. The definitions are ours."""

import numpy as np
import pandas as pd
import xarray as xr

from distvote.kernels.dtypes import Floats
from distvote.logisticc.methods.covariates import code_covariates
from distvote.logisticc.methods.design import Design, imputed_seats
from distvote.logisticc.methods.forecast import Predictive, YearDraws, draw_year, same_party_share
lazy from distvote.logisticc.kernels.swing import seats_at_votes

VOTES = np.arange(35, 66) / 100
"""The mean district votes at which the seats-votes curve is given."""
_DRAW = ("chain", "draw")


def describe_year(
    design: Design, draws: xr.Dataset, year: int, rng: np.random.Generator
) -> xr.Dataset:
    """The quantities of one fitted year."""
    drawn = draw_year(design, draws, year, rng)
    coefficients = draws["coefficient"] + draws["year_effect"].sel(year=year, drop=True)
    side = (2 * same_party_share(drawn.seats) - 1).fillna(drawn.seats["uncontested"])
    # The uncontested coefficient is mostly prior, and would set the mean vote.
    shares = drawn.predictive(uncontested=0.0).draw(side.to_numpy(), rng)
    described = xr.Dataset(
        {
            "coefficient": coefficients,
            "incumbency_advantage": (
                (*_DRAW, "party"),
                incumbency_advantage(design, drawn.seats, coefficients.values),
            ),
            "concentration": (_DRAW, concentration(drawn, draws)),
        },
        coords={"party": ["Democratic", "Republican"]},
    )
    return described.assign(fairness(shares))


def incumbency_advantage(design: Design, seats: pd.DataFrame, coefficients: Floats) -> Floats:
    """Each party's gain from an incumbent, where a voluntary open seat would be even.

    The midterm penalty is not counted, so that midterms and presidential years compare.
    """
    party = np.array([1.0, -1.0])
    seat = seats.iloc[[0, 0]].reset_index(drop=True)
    seat[["involuntary", "lost_primary", "gained"]] = False
    seat[["lag", "lean", "midterm_president"]] = 0.0
    seat = seat.assign(holder=party, south=seats["south"].mean())
    running, retiring = (
        code_covariates(seat.assign(incumbent=incumbent), design.covariates)
        for incumbent in (party, 0.0)
    )
    return party * (design.variant.to_share(coefficients @ (running - retiring).T) - 0.5)


def concentration(drawn: YearDraws, draws: xr.Dataset) -> Floats:
    """P(0.45 < vote < 0.55) at an even expected vote, in a new district and national trend."""
    spread = np.hypot(draws["year_scale"].values[..., 0], draws["district_scale"].values)
    nodes, weights = np.polynomial.hermite_e.hermegauss(24)
    even = Predictive(drawn.design.variant, spread[..., None] * nodes, drawn.error_scale, drawn.dof)
    return (1 - 2 * even.below(0.45)) @ weights / weights.sum()


def fairness(shares: Floats) -> xr.Dataset:
    """Measures of how votes become seats, from shares of (chain, draw, seat).

    Positive values of bias, efficiency gap, mean-median difference and declination all favour the
    Democrats. Turnout is taken as equal across districts.

    >>> float(fairness(np.array([[[0.2, 0.55, 0.55, 0.7]]]))["partisan_bias"].squeeze())
    0.25
    """
    inside = np.clip(shares.reshape(-1, shares.shape[-1]), 1e-6, 1 - 1e-6)
    curve = seats_at_votes(np.ascontiguousarray(inside), VOTES).reshape(*shares.shape[:-1], -1)
    at = dict(zip(VOTES, np.moveaxis(curve, -1, 0), strict=True))
    won = shares > 0.5
    vote, seats = shares.mean(axis=-1), won.mean(axis=-1)
    with np.errstate(invalid="ignore"):  # A party with no seat has no declination.
        dem_slope = 2 * np.maximum(shares - 0.5, 0).mean(axis=-1) / seats**2
        rep_slope = 2 * np.maximum(0.5 - shares, 0).mean(axis=-1) / (1 - seats) ** 2
    return xr.Dataset(
        {
            "seats_votes": ((*_DRAW, "vote"), curve),
            "partisan_bias": (_DRAW, at[0.5] - 0.5),
            "responsiveness": (_DRAW, (at[0.55] - at[0.45]) / 0.1),
            "efficiency_gap": (_DRAW, (seats - 0.5) - 2 * (vote - 0.5)),
            "mean_median": (_DRAW, np.median(shares, axis=-1) - vote),
            "declination": (_DRAW, 2 / np.pi * (np.arctan(rep_slope) - np.arctan(dem_slope))),
        },
        coords={"vote": VOTES},
    )


def imputed_shares(design: Design, draws: xr.Dataset) -> xr.DataArray:
    """By year and district, the posterior mean of the previous share where that was uncontested."""
    seats = imputed_seats(design)
    means = design.variant.to_share(draws["imputed_lag"].values).mean(axis=(0, 1))
    imputed = seats.assign(share=np.where(seats["lag_uncontested"] != 0, means, np.nan))
    wide = imputed.pivot(index="year", columns="district", values="share")
    wide = wide.reindex(list(design.refit.years))
    return xr.DataArray(
        wide.to_numpy(float), {"year": list(wide.index), "district": list(wide.columns)}
    )
