"""The native sampler against finite differences, known moments, simulated truth and Stan."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from scipy.special import expit

from distvote.inference.rounds import Round, Sampling
from distvote.jobs.loading import load_job
from distvote.vote_by_race import fit_vote_model, vote_model
from distvote.vote_by_race.job.models import build_model
from distvote.vote_by_race.kernels.sampler import coordinates, warmup
from distvote.vote_by_race.kernels.sampler.polya_gamma import draw_polya_gamma
from distvote.vote_by_race.methods.fitting import advance_chain, as_arrays
from tests.helpers import monte_carlo_z, require_cmdstan, shared, uniformity_p_values

CELLS = {"race": ["White", "Black"], "sex": ["F", "M"]}
DISTRICTS = pd.DataFrame(
    {
        "division": list("AAAABBB"),
        "state": list("aabbccd"),
        "result": [0.2, 0.35, 0.4, 0.5, 0.55, 0.7, 0.8],
        "pct_white": [0.9, 0.3, 0.6, 0.8, 0.5, 0.7, 0.4],
        "pct_black": [0.1, 0.7, 0.4, 0.2, 0.5, 0.3, 0.6],
    },
    index=list("1234567"),
)


def small_model(respondents=250):
    """Three nested levels, three terms and a spline. The last district has no respondents."""
    rng = np.random.default_rng(0)
    labels = {"district": DISTRICTS.index[:-1], **CELLS, "outcome": [0, 1]}
    survey = pd.DataFrame({name: rng.choice(own, respondents) for name, own in labels.items()})
    return vote_model(survey, DISTRICTS, CELLS, coefficient_sd=0.8, scale_sd=0.6)


@pytest.mark.parametrize("logit", [0.0, 0.7, -3.0, 12.0])
def test_polya_gamma_draws_have_the_known_laplace_transform(logit):
    count, trials = 100_000, 2
    rng = np.random.default_rng(1)
    draws = draw_polya_gamma(np.full(count, float(trials)), np.full(count, logit), rng)
    for rate in (0.3, 3, 30):
        exact = (np.cosh(logit / 2) / np.cosh(np.sqrt(logit**2 / 4 + rate / 2))) ** trials
        values = np.exp(-rate * draws)
        assert abs(values.mean() - exact) < 4 * values.std() / np.sqrt(count)


def test_the_gradient_equals_finite_differences():
    plain, rng = as_arrays(small_model()), np.random.default_rng(2)
    state, tuning = warmup.start(plain, 20, rng)
    whitening = coordinates.whiten(plain, state, tuning)

    def evaluate(position):
        gradient = np.zeros(len(position))
        parts = [coordinates.parts_of(plain, flat) for flat in (position, gradient)]
        return coordinates.remainder(plain, tuning, whitening, *parts, True), gradient

    position = rng.normal(size=coordinates.position_size(plain))
    steps = 1e-6 * np.eye(len(position))
    numeric = [(evaluate(position + s)[0] - evaluate(position - s)[0]) / 2e-6 for s in steps]
    np.testing.assert_allclose(evaluate(position)[1], numeric, atol=1e-5)


def uniform_correlation(rng):
    """LKJ(1) by its definition: uniform over the valid 3 × 3 matrices."""
    while True:
        upper = np.triu(rng.uniform(-1, 1, (3, 3)), 1)
        if np.linalg.eigvalsh(matrix := upper + upper.T + np.eye(3))[0] > 0:
            return matrix


def draw_from_prior(model, rng):
    scale = np.abs(rng.normal(0, model.scale_sd, (3, 3)))
    correlation = np.array([uniform_correlation(rng) for _ in range(3)])
    spline_scale = abs(rng.normal(0, model.scale_sd))
    curved = ["s(" in name and "line" not in name for name in model.covariates["effect"].values]
    fixed = rng.normal(0, np.where(curved, spline_scale, model.coefficient_sd))
    coefficients = np.zeros((len(DISTRICTS), 3))
    for level, areas in enumerate([DISTRICTS["division"], DISTRICTS["state"], DISTRICTS.index]):
        codes, names = pd.factorize(areas)
        covariance = correlation[level] * np.outer(scale[level], scale[level])
        coefficients += rng.multivariate_normal(np.zeros(3), covariance, len(names))[codes]
    predictors = model.cell_design.indexes["predictor"]
    for value, column in zip(fixed, model.covariates.transpose("effect", ...), strict=True):
        coefficients[:, predictors.get_loc(column["predictor"].item())] += value * column.values
    return {
        "coefficients": coefficients,
        "fixed": fixed,
        "scale": scale,
        "correlation": correlation,
        "spline_scale": np.array(spline_scale),
    }


def checked_quantities(model, draws):
    """(draw, quantity). The likelihood exposes a sampler that ignores some of the data."""
    logits = np.einsum("ndp,rsp->ndrs", draws["coefficients"], model.cell_design.values)
    likelihood = stats.binom.logpmf(model.yes.values, model.respondents.values, expit(logits))
    rows, columns = np.triu_indices(3, 1)
    parts = [draws[name] for name in ("coefficients", "fixed", "scale", "spline_scale")]
    parts += [draws["correlation"][..., rows, columns], likelihood.sum(axis=(1, 2, 3))]
    return np.hstack([part.reshape(len(logits), -1) for part in parts])


@pytest.mark.parametrize("simulations", [200, pytest.param(4000, marks=pytest.mark.long)])
@pytest.mark.slow
def test_simulation_based_calibration(simulations):
    blank, rng, draws, ranks = small_model(), np.random.default_rng(3), 19, []
    for _ in range(simulations):
        truth = {name: value[None] for name, value in draw_from_prior(blank, rng).items()}
        logits = np.einsum("dp,rsp->drs", truth["coefficients"][0], blank.cell_design.values)
        yes = rng.binomial(blank.respondents.values.astype(int), expit(logits))
        model = replace(blank, yes=blank.yes.copy(data=yes))
        posterior, _ = advance_chain(model, "native", None, Round(0, 60, draws, 10), rng)
        sampled = checked_quantities(model, {name: posterior[name].values for name in truth})
        ranks.append((sampled < checked_quantities(model, truth)).sum(axis=0))
    p_values = uniformity_p_values(ranks, draws)
    assert p_values.min() > 0.01 / len(p_values)


def test_with_no_answers_the_draws_are_the_priors():
    draws = fit_vote_model(small_model(respondents=0), Sampling(chains=1, draws=2000)).squeeze()
    thinned = draws.isel(draw=slice(None, None, 2))
    prior = {
        "scale": stats.halfnorm(scale=0.6),
        "correlation": stats.beta(1.5, 1.5, loc=-1, scale=2),
    }
    for level in range(3):
        scale, correlation = thinned["scale"][:, level, 1], thinned["correlation"][:, level, 0, 2]
        assert stats.kstest(scale, prior["scale"].cdf).pvalue > 1e-3
        assert stats.kstest(correlation, prior["correlation"].cdf).pvalue > 1e-3


def assert_engines_agree(model, stan_draws):
    require_cmdstan()
    fits = [
        fit_vote_model(model, Sampling("native", chains=2, draws=1000), seed=1),
        fit_vote_model(model, Sampling("stan", chains=2, warmup=300, draws=stan_draws), seed=2),
    ]
    names = [name for name in fits[0] if name not in ("acceptance_rate", "n_steps")]
    assert names == [name for name in fits[1] if name not in ("lp", "diverging", "n_steps")]
    scores = []
    for name in names:
        native, stan = (fit[name].astype(float) for fit in fits)
        if name == "correlation":
            is_pair = native["term"] < native["other_term"]
            native, stan = native.where(is_pair), stan.where(is_pair)
        centre = xr.concat([native, stan], "draw").mean(["chain", "draw"])
        for moment in (lambda draws: draws, lambda draws, centre=centre: abs(draws - centre)):
            scores.append(monte_carlo_z(moment(native), moment(stan)).values.ravel())
    scores = np.concatenate(scores)
    scores = scores[~np.isnan(scores)]
    assert len(scores) > 100
    assert np.abs(scores).max() < 5
    assert np.sqrt(np.mean(scores**2)) < 1.25


@pytest.mark.xdist_group("vote model in Stan")
@pytest.mark.slow
def test_native_and_stan_agree_on_a_small_model():
    assert_engines_agree(small_model(), stan_draws=1000)


@pytest.mark.xdist_group("vote model in Stan")
@pytest.mark.slow
def test_native_and_stan_agree_on_georgia():
    job = load_job(shared("jobs/ga2016.toml"))
    assert_engines_agree(build_model(job.spec, job.kind.read(job.spec).data), stan_draws=300)
