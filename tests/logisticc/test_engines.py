"""The native engine against finite differences, simulated truth and Stan."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from distvote.inference.rounds import Sampling
from distvote.logisticc import (
    VARIANTS,
    clean_elections,
    fit_refit,
    held_out,
    in_sample,
    simulate_elections,
)
from distvote.logisticc.kernels import chain, hamiltonian, latent, sampler
from distvote.logisticc.methods.design import build_design
from distvote.logisticc.methods.posterior import monitored
from tests.helpers import monte_carlo_z, require_cmdstan, shared


def test_the_collapsed_density_and_its_gradient(elections):
    design = build_design(elections, VARIANTS["paper"], held_out(elections, 2016))
    grid, priors, rng = design.grid, design.priors, np.random.default_rng(0)
    state = chain.start_chain(grid, priors, rng)
    state.error_variance[:] = rng.uniform(0.5, 2, grid.outcome.shape)
    work = sampler.make_work(grid, state)
    latent.expect_lags(grid, state, work)
    precision = hamiltonian.prior_precisions(state.year_scale, priors, state.position.size)

    def naive(position):
        effects = position[:-1].reshape(len(grid.outcome) + 1, -1)
        base, yearly = effects[-1], effects[:-1] + effects[-1]
        mean = np.einsum("tk,tkd->td", yearly[:, :-1], work.covariates)
        variance = np.exp(2 * yearly[:, -1:]) * state.error_variance
        variance += yearly[:, 1:2] ** 2 * work.lag_variance
        total = sum(
            stats.multivariate_normal.logpdf(
                state.outcome[rows, d],
                mean[rows, d],
                np.diag(variance[rows, d]) + position[-1] ** 2,
            )
            for d, rows in enumerate(grid.present.T > 0)
        )
        varies = priors.varies
        total += stats.norm.logpdf(effects[:-1, varies], 0, state.year_scale[varies]).sum()
        total += stats.norm.logpdf(base[:-1], priors.coefficient_mean, priors.coefficient_sd).sum()
        return total + stats.expon.logpdf([np.exp(base[-1]), position[-1]], 0, 0.2).sum() + base[-1]

    def fast(position):
        hamiltonian.integrate_districts(position, state.outcome, work)
        return hamiltonian.log_density(position, precision, priors, work)

    here, gradient = state.position, np.empty(state.position.size)
    steps = np.eye(here.size)[free := chain.free_positions(grid, priors)]
    there = here + 0.01 * rng.standard_normal(len(free)) @ steps
    assert fast(there) - fast(here) == pytest.approx(naive(there) - naive(here))
    hamiltonian.fill_gradient(here, precision, priors, work, gradient)
    differences = [(fast(here + step) - fast(here - step)) / 2e-6 for step in 1e-6 * steps]
    np.testing.assert_allclose(gradient[free], differences, rtol=1e-4, atol=1e-4)


def test_a_fit_recovers_the_simulated_parameters():
    simulation = simulate_elections(400, range(2012, 2021, 2), seed=5)
    # Unopposed seats are chosen by their results, which the model does not describe.
    table = simulation.table.assign(dem_share=simulation.latent_share, uncontested=0)
    fit = fit_refit(clean_elections(table), in_sample(range(2014, 2021, 2)), "paper")
    truth, draws = simulation.truth, fit.draws
    assert fit.convergence.converged
    pairs = [(draws[name], getattr(truth, name)) for name in ("error_scale", "district_scale")]
    pairs += [(draws["dof"], truth.dof)]
    pairs += [(draws["coefficient"].sel(covariate=k), v) for k, v in truth.coefficients.items()]
    for posterior, true in pairs:
        assert abs(posterior.mean() - true) < 3.5 * posterior.std()
    assert draws["coefficient"].sel(covariate="lag").std() < 0.1


def assert_engines_agree(elections, refit, variant, draws):
    require_cmdstan()
    native = fit_refit(elections, refit, variant, seed=1)
    stan = fit_refit(elections, refit, variant, Sampling("stan", 2, 300, draws), seed=1)
    ours, theirs = (monitored(fit.draws, fit.design) for fit in (native, stan))
    for name in ours:
        assert abs(monte_carlo_z(ours[name], theirs[name])).max() < 4.5, name
    ratio = ours["location"].std(["chain", "draw"]) / theirs["location"].std(["chain", "draw"])
    assert ratio.median() == pytest.approx(1, abs=0.04)


def real(name, geography):
    return clean_elections(pd.read_csv(shared(f"data/house/{name}.csv")), geography)


@pytest.mark.slow
@pytest.mark.xdist_group("LogisTiCC in Stan")
def test_engines_agree_on_a_michigan_fold():
    elections = real("michigan_lower", "state-lower")
    refit = held_out(elections, 1988)
    grid = build_design(elections, VARIANTS["paper"], refit).grid
    assert len(grid.censored) > 5
    assert len(grid.unknown) > 100
    assert_engines_agree(elections, refit, "paper", 400)


@pytest.mark.parametrize("variant", ["default", "normal"])
@pytest.mark.slow
@pytest.mark.xdist_group("LogisTiCC in Stan")
def test_engines_agree_on_other_switches(elections, variant):
    assert_engines_agree(elections, held_out(elections, 2020), variant, 300)


@pytest.mark.long
@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "beta"])
def test_engines_agree_on_a_house_fold(variant):
    elections = real("panel", "congress")
    assert_engines_agree(elections, held_out(elections, 2016), variant, 1000)


@pytest.mark.long
def test_the_beta_regression_forecasts_like_the_logistic_normal():
    require_cmdstan()
    table = simulate_elections(40, range(2012, 2021, 2), seed=3).table
    elections = clean_elections(table)
    refit, sampling = held_out(elections, 2020), Sampling(chains=1, warmup=150, draws=200)
    beta, normal = (
        fit_refit(elections, refit, variant, sampling).forecast()
        for variant in ("beta", "logistic-normal")
    )
    scored = beta["crps"].notnull()
    medians = [forecast["dem_share"].median(["chain", "draw"]) for forecast in (beta, normal)]
    assert abs(medians[0] - medians[1])[scored].mean() < 0.02
    assert beta["log_score"].mean() == pytest.approx(normal["log_score"].mean().item(), abs=0.2)
