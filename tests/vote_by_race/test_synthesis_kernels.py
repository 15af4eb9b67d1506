import numpy as np
import pytest

from distvote.vote_by_race.kernels.balanced_logit import fit_balanced_logit
from distvote.vote_by_race.kernels.rake import rake
from tests.vote_by_race.synthesis_reference import solve_with_scipy


def random_problem(rng, respondents, evenness):
    cells, terms, categories = rng.integers(8, 20), rng.integers(1, 6), rng.integers(2, 6)
    design = np.column_stack([np.ones(cells), rng.integers(0, 2, (cells, terms - 1))])
    chances = rng.dirichlet(np.full(cells * categories, evenness))
    counts = rng.multinomial(respondents, chances).reshape(cells, categories).astype(float)
    population = rng.dirichlet(np.full(cells, evenness), 3)
    return design, counts, population, rng.dirichlet(np.full(categories, evenness), 3)


@pytest.mark.parametrize("tolerance", [0, 0.01, 0.3])
@pytest.mark.parametrize("seed", range(8))
def test_the_optimum_is_scipys(seed, tolerance):
    design, counts, population, margin = random_problem(np.random.default_rng(seed), 400, 5)
    fit = fit_balanced_logit(design, counts, population, margin, tolerance, 5)
    assert fit.converged.all()
    for found, people, shares in zip(fit.probabilities, population, margin, strict=True):
        expected, _ = solve_with_scipy(design, counts, people, shares, tolerance, 5)
        np.testing.assert_allclose(found, expected, atol=2e-5)


@pytest.mark.parametrize("respondents", [0, 3, 30, 30_000])
def test_sparse_surveys_and_lopsided_margins_converge(respondents):
    rng = np.random.default_rng(respondents)
    for tolerance in [0, 0.01] * 10:
        design, counts, population, margin = random_problem(rng, respondents, 0.5)
        margin[0, rng.integers(margin.shape[1])] = 0
        margin /= margin.sum(axis=1, keepdims=True)
        fit = fit_balanced_logit(design, counts, population, margin, tolerance, 5)
        assert fit.converged.all()
        reached = np.einsum("dx,dxz->dz", population, fit.probabilities)
        assert np.abs(reached - margin).sum(axis=1).max() < tolerance + 1e-9
        assert not reached[margin == 0].any()


def test_raking_meets_both_margins_and_keeps_odds_ratios():
    seed, other = np.random.default_rng(0).gamma(1, size=(2, 6, 4, 3))
    other[0, 3], other[1, :, 2], other[2] = 0, 0, 0
    raked, converged = rake(seed, other.sum(axis=2), other.sum(axis=1))
    assert converged.all()
    np.testing.assert_allclose(raked.sum(axis=2), other.sum(axis=2))
    np.testing.assert_allclose(raked.sum(axis=1), other.sum(axis=1), atol=1e-8)
    scales = (raked / seed)[:, :2, :2]
    np.testing.assert_allclose(scales[:, 0, 0] * scales[:, 1, 1], scales[:, 0, 1] * scales[:, 1, 0])
