"""The direct and partially pooled estimators, which the model's estimates are compared with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from distvote.vote_by_race.methods.model import count_answers


def simple_estimates(
    survey: pd.DataFrame,
    covariates: pd.DataFrame,
    groups: Sequence[str],
    *,
    by: str = "race",
    outcome: str = "outcome",
    weight: str | None = None,
) -> xr.Dataset:
    """`direct`, `direct_se` and `partial_pooling` by district and group, with their `respondents`.

    `covariates` is indexed by district, and its numeric columns predict the direct estimates.

    >>> survey = pd.DataFrame({"district": list("AAAB"), "race": "W", "outcome": [1, 1, 0, 0]})
    >>> found = simple_estimates(survey, pd.DataFrame(index=["A", "B", "C"]), ["W"])
    >>> found["direct"].values.ravel().round(2)
    array([0.67, 0.  ,  nan])
    """
    labels = {"district": list(covariates.index), by: groups}
    if weight is not None:
        survey = survey[survey[weight] > 0]
    count = count_answers(survey, labels, outcome)[0]
    weights, yes = count_answers(survey, labels, outcome, weight)
    direct = yes / weights.where(weights > 0)
    freedom = (count - 1).clip(0).sum("district")
    pooled_variance = (count * direct * (1 - direct)).sum("district") / freedom.where(freedom > 0)
    variance = pooled_variance / count.where(count > 0)

    numbers = covariates.select_dtypes("number").to_numpy(float)
    design = np.column_stack([np.ones(len(covariates)), numbers])
    columns = [
        _partially_pooled(own, noise, design)
        for own, noise in zip(
            direct.to_numpy().T, variance.transpose(by, ...).to_numpy(), strict=True
        )
    ]
    return xr.Dataset(
        {
            "respondents": count,
            "direct": direct,
            "direct_se": (variance**0.5).transpose("district", by),
            "partial_pooling": direct.copy(data=np.transpose(columns)),
        }
    )


def _partially_pooled(direct: np.ndarray, variance: np.ndarray, design: np.ndarray) -> np.ndarray:
    """One group's direct estimates, shrunk toward their regression on `design`."""
    seen = ~np.isnan(direct)
    if not seen.any():
        return direct
    if seen.sum() <= np.linalg.matrix_rank(design[seen]):
        design = design[:, :1]  # The covariates would fit such a few districts exactly.
    slopes, _, rank, _ = np.linalg.lstsq(design[seen], direct[seen])
    fitted = design @ slopes
    residual = ((direct - fitted)[seen] ** 2).sum() / max(1, seen.sum() - rank)
    between = residual - variance[seen].mean()
    fitted = fitted.clip(0, 1)
    if not between > 0:
        return fitted
    shrinkage = variance / (variance + between)
    return np.where(seen, (1 - shrinkage) * direct + shrinkage * fitted, fitted)
