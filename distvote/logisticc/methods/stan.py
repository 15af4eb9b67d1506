"""The Stan engine's side of sampling in rounds."""

from typing import Any

import numpy as np
import xarray as xr

from distvote.inference.rounds import ChainState, Round
from distvote.inference.stan import advance_stan_chain
from distvote.logisticc.kernels.arrays import Trace
from distvote.logisticc.methods.design import Design
from distvote.logisticc.methods.history import ERROR_SCALE
from distvote.logisticc.methods.posterior import label_trace

WARMUP, THIN = 400, 1
PROGRAM = "logisticc"
OPTIONS = {"adapt_delta": 0.9, "inits": 0.5}
_LARGE_CHAMBER = 350


def centring(design: Design) -> np.ndarray:
    """How far to centre each varying column's year effects: the more, the more the data say."""
    weights = {"intercept": 1.0, "uncontested": 0.0}
    by_column = np.array([weights.get(name, 0.5) for name in [*design.covariates, ERROR_SCALE]])
    seats = design.grid.present.sum(axis=1).mean()
    return by_column[design.priors.varies] * min(seats / _LARGE_CHAMBER, 1.0)


def stan_data(design: Design) -> dict[str, Any]:
    """The grid as a list of seats, numbered from 1."""
    grid, priors = design.grid, design.priors
    year, district = np.nonzero(grid.present)
    number = np.cumsum(grid.present > 0).reshape(grid.present.shape)
    censored = number[grid.censored[:, 0], grid.censored[:, 1]]
    contested = np.setdiff1d(np.arange(1, len(year) + 1), censored)
    varying = np.flatnonzero(priors.varies)
    return {
        "errors": ["normal", "t", "beta"].index(design.variant.errors),
        "district_effects": int(priors.district_effects),
        **dict(zip("TKD", grid.covariates.shape, strict=True)),
        "N": len(year),
        "seats_in_year": np.bincount(year),
        "year": year + 1,
        "district": district + 1,
        "covariates": grid.covariates[year, :, district],
        "C": len(censored),
        "censored": censored,
        "side": grid.censored[:, 2],
        "contested": contested,
        "outcome": grid.outcome[year, district][contested - 1],
        "G": len(grid.lag_moments),
        "lag_moments": grid.lag_moments,
        "U": len(grid.unknown),
        "unknown": number[grid.unknown[:, 0], grid.unknown[:, 1]],
        "regression": grid.unknown[:, 2] + 1,
        "lag_predictors": grid.lag_predictors,
        "coefficient_mean": priors.coefficient_mean,
        "coefficient_sd": priors.coefficient_sd,
        "V": len(varying),
        "varying": varying + 1,
        "centred": centring(design),
        "year_scale_mean": priors.year_scale_mean[varying],
        "history_count": priors.history_count[varying],
        "history_squares": priors.history_squares[varying],
        "scale_mean": priors.scale_mean,
        "lag_coefficient_sd": priors.lag_coefficient_sd,
    }


def advance(
    design: Design, saved: ChainState | None, this_round: Round, rng: np.random.Generator
) -> tuple[xr.Dataset, ChainState]:
    """Run one round of one chain."""
    draws, state = advance_stan_chain(PROGRAM, stan_data(design), saved, this_round, rng, **OPTIONS)
    labelled = label_trace(as_trace(draws, design), design)
    return labelled.assign(diverging=("draw", draws["diverging"])), state


def as_trace(draws: dict[str, np.ndarray], design: Design) -> Trace:
    """Stan's variables in the native engine's layout."""
    grid, priors, count = design.grid, design.priors, len(draws["base"])

    def variable(name: str, *shape: int) -> np.ndarray:
        """Stan omits a variable with no elements, which is how a switch turns one off."""
        values = draws.get(name, np.empty(0))
        return values.reshape(count, *shape) if values.size else np.zeros((count, *shape))

    base, district_scale = draws["base"], variable("district_scale", 1)
    effects = draws["yearly"].transpose(0, 2, 1) - base[:, None]
    year_scale = np.zeros_like(base)
    year_scale[:, priors.varies] = variable("year_scale", int(priors.varies.sum()))
    return Trace(
        position=np.hstack([effects.reshape(count, -1), base, district_scale]),
        year_scale=year_scale,
        dof=variable("dof"),
        lag_coefficients=variable("lag_coefficients", len(grid.lag_moments), 3),
        lag_scale=variable("lag_scale", len(grid.lag_moments)),
        district_effect=district_scale * variable("district_raw", grid.present.shape[1]),
        lag=variable("lag", len(grid.unknown)),
    )
