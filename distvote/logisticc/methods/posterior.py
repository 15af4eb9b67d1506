"""A fit's draws with their labels, and the quantities that must converge."""

import numpy as np
import xarray as xr
from scipy.special import softmax

from distvote.logisticc.kernels.arrays import DOF_RATE, DOF_SHAPE, LAG, Trace
from distvote.logisticc.methods.design import Design


def label_trace(trace: Trace, design: Design) -> xr.Dataset:
    """One chain's draws. What the variant switches off is 0, and ν is infinite without t errors."""
    years, count = len(design.refit.years), len(design.covariates)
    effects = trace.position[:, :-1].reshape(-1, years + 1, count + 1)
    dof = trace.dof if design.priors.heavy_tails else np.full_like(trace.dof, np.inf)
    return xr.Dataset(
        {
            "coefficient": (("draw", "covariate"), effects[:, years, :count]),
            "year_effect": (("draw", "year", "covariate"), effects[:, :years, :count]),
            "year_scale": (("draw", "covariate"), trace.year_scale[:, :count]),
            "error_scale": ("draw", np.exp(effects[:, years, count])),
            "yearly_error_scale": (
                ("draw", "year"),
                np.exp(effects[:, :years, count] + effects[:, years:, count]),
            ),
            "error_scale_spread": ("draw", trace.year_scale[:, count]),
            "district_scale": ("draw", trace.position[:, -1]),
            "dof": ("draw", dof),
            "lag_coefficient": (("draw", "regression", "predictor"), trace.lag_coefficients),
            "lag_scale": (("draw", "regression"), trace.lag_scale),
            "district_effect": (("draw", "column"), trace.district_effect),
            "imputed_lag": (("draw", "unknown"), trace.lag),
        },
        coords={
            "year": list(design.refit.years),
            "covariate": design.covariates,
            "regression": design.regressions,
            "predictor": ["intercept", "incumbent", "presidential"],
        },
    )


def parameters(draws: xr.Dataset, design: Design) -> xr.Dataset:
    """The coefficients and scales that all years share. What the variant switches off is NaN."""
    present = prior_moments(design).notnull().all("moment")
    return draws[list(present)].where(present)


def prior_moments(design: Design) -> xr.Dataset:
    """The prior mean and standard deviation of each of `parameters`."""
    priors = design.priors
    # What history says of a year scale is part of its prior, which then has no closed form.
    scale = priors.year_scale_mean * np.geomspace(1e-5, 50, 2000)[:, None]
    log_weight = (1 - priors.history_count) * np.log(scale) - scale / priors.year_scale_mean
    weight = softmax(log_weight - priors.history_squares / (2 * scale**2), axis=0)
    mean = (weight * scale).sum(axis=0)
    sd = np.sqrt((weight * (scale - mean) ** 2).sum(axis=0))
    yearly = np.where(priors.varies, [mean, sd], np.nan)
    exponential = np.full(2, priors.scale_mean)
    dof = np.array([DOF_SHAPE, np.sqrt(DOF_SHAPE)]) / DOF_RATE
    by_covariate = ("moment", "covariate")
    return xr.Dataset(
        {
            "coefficient": (by_covariate, [priors.coefficient_mean, priors.coefficient_sd]),
            "year_scale": (by_covariate, yearly[:, :-1]),
            "error_scale": ("moment", exponential),
            "error_scale_spread": ("moment", yearly[:, -1]),
            "district_scale": ("moment", np.where(priors.district_effects, exponential, np.nan)),
            "dof": ("moment", np.where(priors.heavy_tails, dof, np.nan)),
        },
        coords={"moment": ["mean", "sd"], "covariate": design.covariates},
    )


def locations(draws: xr.Dataset, design: Design) -> xr.DataArray:
    """μ for every fitted seat: (chain, draw, seat), by year and then by the grid's column."""
    grid = design.grid
    coefficients = (draws["coefficient"] + draws["year_effect"]).transpose(..., "year", "covariate")
    by_year = []
    for year, present in enumerate(grid.present > 0):
        yearly = coefficients.values[:, :, year]
        location = yearly @ grid.covariates[year] + draws["district_effect"].values
        unknown = grid.unknown[:, 0] == year
        lags = draws["imputed_lag"].values[..., unknown]
        location[..., grid.unknown[unknown, 1]] += yearly[..., LAG, None] * lags
        by_year.append(location[..., present])
    return xr.DataArray(np.concatenate(by_year, axis=-1), dims=("chain", "draw", "seat"))


def scales(draws: xr.Dataset, design: Design) -> xr.Dataset:
    """The scales that the variant has, and ν."""
    priors = design.priors
    switches = {
        "error_scale": True,
        "lag_scale": bool(design.regressions),
        "dof": priors.heavy_tails,
        "district_scale": priors.district_effects,
        **dict.fromkeys(
            ["year_scale", "yearly_error_scale", "error_scale_spread"], priors.varies[-1]
        ),
    }
    varying = draws.isel(covariate=priors.varies[:-1])
    return varying[[name for name, on in switches.items() if on]]


def monitored(draws: xr.Dataset, design: Design) -> xr.Dataset:
    """μ and the scales. Forecasts are no test of mixing, since their fresh noise hides it."""
    return scales(draws, design).assign(location=locations(draws, design))
