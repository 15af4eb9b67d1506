"""The balanced logit by SciPy's general constrained solver, for tests and the benchmark."""

from itertools import product

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax


def solve_with_scipy(design, counts, population, margin, tolerance, prior_scale, start=None):
    """One district's probabilities (cell, category) and coefficients, by SLSQP with gradients.

    The L1 ball is written as its facets, one smooth inequality for each pattern of signs.
    Without a margin the fit is unconstrained.
    """
    categories, respondents = counts.shape[1], max(counts.sum(), 1)
    signs = np.array(list(product([-1, 1], repeat=categories)))[1:-1]

    def log_probabilities(flat):
        logits = design @ flat.reshape(categories - 1, -1).T
        return log_softmax(np.column_stack([np.zeros(len(design)), logits]), axis=1)

    def loss(flat):
        logs = log_probabilities(flat)
        surplus = np.exp(logs) * counts.sum(axis=1, keepdims=True) - counts
        value = flat @ flat / (2 * prior_scale**2) - (counts * logs).sum()
        gradient = flat / prior_scale**2 + (surplus[:, 1:].T @ design).ravel()
        return value / respondents, gradient / respondents

    def residual(flat):
        return population @ np.exp(log_probabilities(flat)) - margin

    def jacobian(flat):
        chances = np.exp(log_probabilities(flat))
        slopes = chances[:, :, None] * (np.eye(categories)[:, 1:] - chances[:, None, 1:])
        return np.tensordot(slopes, population[:, None] * design, (0, 0)).reshape(categories, -1)

    exact = {"type": "eq", "fun": lambda b: residual(b)[1:], "jac": lambda b: jacobian(b)[1:]}
    within = {
        "type": "ineq",
        "fun": lambda b: tolerance - signs @ residual(b),
        "jac": lambda b: -signs @ jacobian(b),
    }
    result = minimize(
        loss,
        np.zeros((categories - 1) * design.shape[1]) if start is None else start,
        jac=True,
        method="SLSQP",
        constraints=() if margin is None else within if tolerance else exact,
        options={"maxiter": 5000, "ftol": 1e-13},
    )
    assert result.success, result.message
    return np.exp(log_probabilities(result.x)), result.x
