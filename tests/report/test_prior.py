"""The prior predictive check's direct simulation, against the sampler given no answers."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special, stats

from distvote.vote_by_race import Sampling, fit_vote_model, prior_shares, vote_model


def test_the_simulated_prior_is_the_samplers():
    districts = pd.DataFrame({"state": list("XXXXYYYY"), "result": np.linspace(0.2, 0.8, 8)})
    cells = {"race": ["White", "Black", "Other"], "sex": ["F", "M"]}
    nobody = pd.DataFrame(columns=["district", *cells, "outcome"])
    model = vote_model(
        nobody, districts.set_axis(list("ABCDEFGH")), cells, coefficient_sd=0.3, scale_sd=0.6
    )
    voters = xr.ones_like(model.respondents) * xr.DataArray([3, 1], {"sex": ["F", "M"]})
    draws = fit_vote_model(model, Sampling(chains=2, draws=3000))["coefficients"][:, ::3]
    cell_shares = special.expit(xr.dot(draws, model.cell_design, dim="predictor"))
    sampled, simulated = cell_shares.weighted(voters).mean("sex"), prior_shares(model, voters, 2000)
    for contrast in [
        lambda share: share.sel(district="A", race="Black"),
        lambda share: share.sel(district="A", race="White") - share.sel(district="A", race="Other"),
        lambda share: share.sel(district="A", race="White") - share.sel(district="B", race="White"),
        lambda share: share.sel(district="A", race="White") - share.sel(district="H", race="White"),
    ]:
        samples = (contrast(share).values.ravel() for share in (sampled, simulated))
        assert stats.ks_2samp(*samples).pvalue > 1e-3
