"""What the years outside a fit say about how years differ. This is ours, not the paper's.

Three years cannot tell how large a national swing may be, or what a midterm does. Least squares
on the other years can, and its results become the fit's priors. No year counts twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from distvote.logisticc.methods.covariates import NATIONAL_COVARIATES, code_covariates
from distvote.logisticc.methods.elections import decade_of
from distvote.logisticc.methods.variants import Variant

ERROR_SCALE = "error_scale"
FEWEST_SEATS = 15
_RIDGE = 0.1
_SMALLEST_SIGNAL = 0.2
"""The share of a coefficient's observed variation that is never put down to sampling error."""


@dataclass(frozen=True)
class History:
    count: int = 0
    """The degrees of freedom of the year effects that were seen."""
    squares: dict[str, float] = field(default_factory=dict)
    """Their sums of squares, by covariate and for the log of the error scale."""
    priors: dict[str, tuple[float, float]] = field(default_factory=dict)
    """The mean and standard deviation of each national covariate's coefficient."""


def learn_history(seats: pd.DataFrame, variant: Variant, names: Sequence[str]) -> History:
    """Estimate year effects about each decade's regression, from seats with a share and a lag."""
    seats = seats[seats["outcome"].notna() & seats["lag"].notna()]
    seats = seats[seats.groupby("year")["year"].transform("size") >= FEWEST_SEATS]
    national = [name for name in names if name in NATIONAL_COVARIATES]
    local = [name for name in names if name not in national]
    varying = [name for name in local if name in variant.varying and name != "uncontested"]
    by_decade = [
        _year_effects(decade, local, varying, national)
        for _, decade in seats.groupby(decade_of(seats["year"]))
        if decade["year"].nunique() > 1
    ]
    if not by_decade:
        return History()
    effects, noise, predictors = map(np.concatenate, zip(*by_decade, strict=True))
    count = len(effects) - len(by_decade)

    priors = {}
    if national and count > len(national) + 1:
        mean, sd = np.transpose([variant.prior(name) for name in national])
        trend = effects[:, 0].copy()
        for _ in range(2):  # The second pass weighs the prior against the unexplained trend.
            variance = (effects[:, 0] ** 2).sum() / (count - len(national))
            covariance = np.linalg.inv(predictors.T @ predictors / variance + np.diag(sd**-2))
            estimate = covariance @ (predictors.T @ trend / variance + mean / sd**2)
            effects[:, 0] = (trend - predictors @ estimate) * np.sqrt(
                count / (count - len(national))
            )
        priors = {name: (estimate[k], np.sqrt(covariance[k, k])) for k, name in enumerate(national)}
    observed = (effects**2).sum(axis=0)
    squares = np.maximum(observed - count * noise.mean(axis=0), _SMALLEST_SIGNAL * observed)
    return History(count, dict(zip([*varying, ERROR_SCALE], squares, strict=True)), priors)


def _year_effects(
    decade: pd.DataFrame, local: Sequence[str], varying: Sequence[str], national: Sequence[str]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By year: effects and log error scale, their sampling variances, and national covariates."""
    covariates, outcome = code_covariates(decade, local), decade["outcome"].to_numpy()
    residual = outcome - covariates @ _regress(covariates, outcome)[0]
    yearly = covariates[:, [local.index(name) for name in varying]]
    predictors = code_covariates(decade, ["intercept", *national])[:, 1:]
    effects, noise, levels = [], [], []
    for rows in decade.groupby("year").indices.values():
        effect, inverse = _regress(yearly[rows], residual[rows])
        errors = residual[rows] - yearly[rows] @ effect
        # The mean absolute error is the steadier measure of scale when tails are heavy.
        effects.append([*effect, np.log(np.abs(errors).mean() + 1e-9)])
        noise.append([*(errors.var() * np.diag(inverse)), 0.7 / len(rows)])
        levels.append(predictors[rows].mean(axis=0))
    return effects - np.mean(effects, axis=0), np.array(noise), levels - np.mean(levels, axis=0)


def _regress(covariates: np.ndarray, outcome: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares, with a slight ridge for covariates that a year lacks."""
    gram = covariates.T @ covariates
    inverse = np.linalg.inv(gram + _RIDGE * np.diag(np.diag(gram) / len(outcome) + 1e-9))
    return inverse @ (covariates.T @ outcome), inverse @ gram @ inverse
