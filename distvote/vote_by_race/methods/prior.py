"""What the vote model's priors allow before any answer is seen."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit

from distvote.vote_by_race.methods.constraints import group_variable
from distvote.vote_by_race.methods.model import VoteModel

DRAWS = 200


def prior_coefficients(model: VoteModel, rng: np.random.Generator) -> np.ndarray:
    """One draw from the prior, by district and predictor."""
    predictors, covariates = model.cell_design.indexes["predictor"], model.covariates
    fixed = rng.standard_normal(covariates.sizes["effect"])
    curved = len(fixed) - model.spline_size
    fixed[:curved] *= model.coefficient_sd
    fixed[curved:] *= abs(rng.normal(0, model.scale_sd))
    adds_to = np.eye(len(predictors))[predictors.get_indexer(covariates["predictor"].to_numpy())]
    coefficients = (covariates.to_numpy() * fixed) @ adds_to
    levels = [pd.factorize(areas)[0] for _, areas in model.areas.items()]
    for area in [*levels, np.arange(len(coefficients))]:
        # The correlations of a Wishart matrix with one spare degree of freedom are LKJ(1).
        factor = rng.standard_normal((model.terms + 1, model.terms))
        factor *= abs(rng.normal(0, model.scale_sd, model.terms)) / np.linalg.norm(factor, axis=0)
        effects = rng.standard_normal((area.max() + 1, len(factor))) @ factor
        coefficients[:, : model.terms] += effects[area]
    return coefficients


def prior_shares(
    model: VoteModel, voters: xr.DataArray, draws: int = DRAWS, seed: int = 0
) -> xr.DataArray:
    """Independent draws of each group's share in each district, from the prior alone.

    `voters` weights the cells, and is by district and cell.

    >>> from distvote.vote_by_race import vote_model
    >>> survey = pd.DataFrame({"district": list("AAB"), "sex": list("FMF"), "outcome": [1, 0, 0]})
    >>> model = vote_model(survey, pd.DataFrame(index=["A", "B"]), {"sex": ["F", "M"]})
    >>> prior_shares(model, xr.ones_like(model.respondents)).sizes
    Frozen({'chain': 1, 'draw': 200, 'district': 2, 'sex': 2})
    """
    rng, group = np.random.default_rng(seed), group_variable(voters)
    design = model.cell_design.transpose(group, ..., "predictor")
    labels = {dim: model.respondents[dim].to_numpy() for dim in ("district", *design.dims[:-1])}
    weight = voters.sel(labels).transpose(*labels).to_numpy()
    weight = weight.reshape(*weight.shape[:2], -1)
    cells = design.to_numpy().reshape(-1, design.sizes["predictor"])
    yes = [
        (expit(prior_coefficients(model, rng) @ cells.T).reshape(weight.shape) * weight).sum(axis=2)
        for _ in range(draws)
    ]
    total = weight.sum(axis=2)
    coords = {"chain": [0], "draw": np.arange(draws), "district": labels["district"]}
    shares = np.array([yes]) / np.where(total > 0, total, np.nan)
    return xr.DataArray(shares, coords | {group: labels[group]}, name="share")
