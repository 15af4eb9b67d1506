"""The compiled R × C sampler, against answers that do not come from it."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from distvote.ecological import fit_rxc, tabulate_precincts
from distvote.ecological.kernels.model import Chain, build_model, start_chain
from distvote.ecological.kernels.sampler import sample
from distvote.ecological.kernels.trades import trade
from distvote.errors import InputError
from distvote.inference.convergence import rhat_and_ess
from distvote.inference.rounds import Sampling
from tests.helpers import uniformity_p_values


def from_the_prior(rng, people, choices, shape=4.0, rate=2.0):
    """α, β as (group, choice, precinct), and votes, for people by (group, precinct)."""
    alpha = rng.gamma(shape, 1 / rate, (len(people), choices))
    beta = np.stack([rng.dirichlet(row, people.shape[1]).T for row in alpha])
    theta = np.einsum("rh,rch->hc", people / people.sum(axis=0), beta)
    return alpha, beta, rng.multinomial(people.sum(axis=0), theta).T


def some_people(rng, groups, precincts, size):
    """Segregated precincts, many of which lack some group."""
    people = rng.multinomial(size, rng.dirichlet(np.linspace(1.5, 0.3, groups), precincts)).T
    people[:, 0] += 1
    return people


def calibration_p_values(replicates, groups, choices, precincts, size, shape, rate):
    rng = np.random.default_rng([groups, choices, precincts])
    ranks = []
    for _ in range(replicates):
        people = some_people(rng, groups, precincts, size)
        alpha, beta, votes = from_the_prior(rng, people, choices, shape, rate)
        model = build_model(people, votes, shape, rate)
        counts, alphas, _ = sample(model, start_chain(model, rng), 50, 19, 5, rng)
        truth = np.einsum("rh,rch->rc", people, beta)
        ranks.append(np.r_[(counts < truth).sum(axis=0), (alphas < alpha).sum(axis=0)].ravel())
    return uniformity_p_values(ranks, 19)


@pytest.mark.parametrize(
    ("groups", "choices", "precincts", "size", "shape", "rate"),
    [(2, 2, 10, 20, 4, 2), (3, 3, 20, 500, 4, 2), (3, 4, 12, 300, 2, 3)],
)
@pytest.mark.slow
def test_simulation_based_calibration(groups, choices, precincts, size, shape, rate):
    p_values = calibration_p_values(200, groups, choices, precincts, size, shape, rate)
    assert p_values.min() > 0.01 / len(p_values)


@pytest.mark.long
def test_simulation_based_calibration_at_a_districts_size():
    p_values = calibration_p_values(1000, 4, 3, 100, 1500, 4, 2)
    assert p_values.min() > 0.01 / len(p_values)


@pytest.mark.parametrize("in_pairs", [False, True])
def test_trades_alone_keep_the_prior_and_the_margins(in_pairs):
    """Trades never see the votes, so exact draws from the prior must stay exact."""
    rng = np.random.default_rng(5)
    people = some_people(rng, 3, 6, 30)
    present, changes = people[:, None] > 0, []

    def statistics(chain):
        cells = np.log(np.where(present, chain.tables, 1)).sum(axis=2)
        return np.stack([np.log(chain.alpha), chain.tables.sum(axis=2), cells * chain.alpha])

    for _ in range(2000):
        alpha, beta, votes = from_the_prior(rng, people, 3, shape=3, rate=3)
        model = build_model(people, votes, 3, 3)
        chain = Chain(beta * model.shares[:, None], alpha, rng.choice([-0.5, 0.5], (3, 3, 3)))
        before, theta = statistics(chain), chain.tables.sum(axis=0)
        for group in [0, 1, 2] * 3:
            trade(model, chain, group, in_pairs, 0.0, rng)
        assert np.allclose(chain.tables.sum(axis=0), theta)
        assert np.allclose(chain.tables.sum(axis=1), model.shares)
        changes.append(statistics(chain) - before)
    changes = np.array(changes)
    assert changes[:, 0].std(axis=0).min() > 0.2
    assert np.abs(changes.mean(axis=0) / changes.std(axis=0)).max() * len(changes) ** 0.5 < 4


def test_the_posterior_equals_importance_sampling_from_the_prior():
    people = np.array([[8, 3, 0], [1, 4, 5], [1, 1, 2]])
    votes = np.array([[6, 3, 1], [3, 1, 0], [1, 4, 6]])
    rng = np.random.default_rng(1)
    gammas = rng.gamma(rng.gamma(4, 0.5, (300_000, 3, 3, 1)), size=(300_000, 3, 3, 3))
    beta = gammas / gammas.sum(axis=2, keepdims=True)
    theta = np.einsum("rh,drch->dch", people / people.sum(axis=0), beta)
    weights = np.exp((votes * np.log(theta)).sum(axis=(1, 2)))
    weights /= weights.sum()
    shares = np.einsum("rh,drch->drc", people / people.sum(axis=1, keepdims=True), beta)
    mean = np.einsum("d,drc->rc", weights, shares)
    sd = np.einsum("d,drc->rc", weights, (shares - mean) ** 2) ** 0.5

    fit = fit_rxc(tabulate_precincts(pd.DataFrame(people.T), pd.DataFrame(votes.T)))
    draws = fit.draws.share
    error = sd * np.sqrt(1 / rhat_and_ess(draws)[1] + (weights**2).sum())
    assert abs((draws.mean(["chain", "draw"]) - mean) / error).max() < 4
    np.testing.assert_allclose(draws.std(["chain", "draw"]), sd, rtol=0.06)
    by_precinct = np.where(people.T[..., None], np.einsum("d,drch->hrc", weights, beta), np.nan)
    np.testing.assert_allclose(fit.precinct_share, by_precinct, atol=0.015)


def fit(groups, choices, **options):
    return fit_rxc(tabulate_precincts(pd.DataFrame(groups), pd.DataFrame(choices)), **options)


def test_a_group_of_100_with_half_abstaining():
    draws = fit({"A": [100] * 30}, {"D": [30] * 30, "R": [20] * 30}).draws
    mean = draws.sel(group="A", choice="D").mean()
    assert mean.share == pytest.approx(0.3, abs=0.005)
    assert mean.share_of_voters == pytest.approx(0.6, abs=0.005)
    assert draws.share_of_voters.sel(choice="none").isnull().all()


def test_an_absent_group_is_nan_and_a_choice_without_votes_is_zero():
    found = fit(
        {"A": [90, 10], "B": [0, 0], "C": [10, 90]}, {"D": [80, 20], "G": [0, 0], "R": [20, 80]}
    )
    share = found.draws.share
    assert found.convergence.converged
    assert share.sel(group="B").isnull().all()
    assert (share.sel(group=["A", "C"], choice="G") == 0).all()
    np.testing.assert_allclose(share.sel(group=["A", "C"]).sum("choice"), 1)


@pytest.mark.parametrize("votes", [[100, 100, 100], [60, 50, 40]])
def test_an_unopposed_candidate_has_every_voter(votes):
    found = fit({"A": [90, 50, 10], "B": [10, 50, 90]}, {"D": votes})
    assert (found.draws.share_of_voters.sel(choice="D") == 1).all()
    assert found.convergence.converged


def test_total_polarization_converges():
    first = np.linspace(0, 3000, 30).round()
    found = fit({"A": first, "B": 3000 - first}, {"D": first, "R": 3000 - first})
    assert found.convergence.converged
    np.testing.assert_allclose(found.draws.share.mean(["chain", "draw"]), np.eye(2), atol=0.01)


def test_the_seed_fixes_the_draws():
    def draws(seed):
        tables = {"A": [90, 10], "B": [10, 90]}, {"D": [80, 20], "R": [20, 80]}
        return fit(*tables, seed=seed, sampling=Sampling(draws=10)).draws

    xr.testing.assert_identical(draws(1), draws(1))
    assert not draws(1).equals(draws(2))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rate": 0}, "positive"), ({"sampling": Sampling(engine="stan")}, "no stan engine")],
)
def test_impossible_settings_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        fit({"A": [10]}, {"D": [5]}, **options)
