"""How shares vary: between groups and places, over districts, and between calibrations."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import xarray as xr

from distvote.errors import InputError
from distvote.inference.summary import SAMPLE, rechunk, select
from distvote.vote_by_race.methods.constraints import area_levels, constant_data, group_variable
from distvote.vote_by_race.methods.quantities import Where, labels_of, racial_gap, share, total

QUANTILES = (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)


def variance_explained(results: xr.DataTree, where: Where | None = None) -> xr.DataArray:
    """κ: each `source`'s part of the voter-weighted variance of district × group shares.

    A source gets what it adds to an additive fit of those before it. `order` puts the groups first
    or last; the places always run from the largest. The `rest` is how gaps differ among districts.

    >>> from distvote.vote_by_race import example_results
    >>> kappa = variance_explained(example_results())
    >>> kappa["source"].values.tolist()
    ['race', 'region', 'state', 'district', 'rest']
    """
    group = group_variable(results)
    shares = share(results, ["district", group], where)
    kept = {name: v for name, v in labels_of(where).items() if name != "calibration"}
    weight = select(constant_data(results)["weight"], kept)
    voters = total(weight, ["district", group])
    levels = area_levels(shares)
    if {"region", "state"} <= set(levels):
        levels = [level for level in levels if level != "division"]
    areas = [np.unique(shares[level], return_inverse=True)[1] for level in levels]
    whole = {"district": -1, group: -1}
    parts = xr.apply_ufunc(
        _sequential_parts,
        rechunk(shares, whole),
        rechunk(voters, whole),
        kwargs={"areas": areas},
        input_core_dims=[list(whole)] * 2,
        output_core_dims=[["order", "source"]],
        dask="parallelized",
        output_dtypes=[float],
        dask_gufunc_kwargs={"output_sizes": {"order": 2, "source": len(levels) + 2}},
        keep_attrs=False,
    )
    orders = [f"{group} first", f"{group} last"]
    return parts.assign_coords(order=orders, source=[group, *levels, "rest"]).rename("kappa")


def _sequential_parts(
    shares: np.ndarray, voters: np.ndarray, areas: Sequence[np.ndarray]
) -> np.ndarray:
    """From (..., district, group) to (..., order, source)."""
    voters = voters.reshape(voters.shape[-2:]) / voters.sum()
    shares = np.where(voters > 0, shares, 0)
    shares = shares - (shares * voters).sum(axis=(-2, -1), keepdims=True)
    alone, with_groups = [], []
    for area in [np.zeros(len(voters), int), *areas]:
        members = (np.arange(area.max() + 1)[:, None] == area).astype(float)
        weight, sums = members @ voters, members @ (shares * voters)
        size = weight.sum(axis=1).clip(1e-300)
        means = sums.sum(axis=-1) / size
        # What groups add is the regression on their indicators, both less their areas' means.
        scores = sums.sum(axis=-2) - means @ weight
        gram = np.diag(weight.sum(axis=0)) - weight.T @ (weight / size[:, None])
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-12
        alone.append(means**2 @ size)
        with_groups.append(
            alone[-1] + ((scores @ vectors[:, kept]) ** 2 / values[kept]).sum(axis=-1)
        )
    variance = (shares**2 * voters).sum(axis=(-2, -1))
    rest = variance - with_groups[-1]
    first = [with_groups[0], *np.diff(with_groups, axis=0), rest]
    last = [with_groups[-1] - alone[-1], *np.diff(alone, axis=0), rest]
    with np.errstate(invalid="ignore"):
        return np.moveaxis(np.array([first, last]) / variance, (0, 1), (-2, -1))


def gap_distribution(results: xr.DataTree, where: Where | None = None) -> xr.Dataset:
    """Quantiles of the racial gap over districts: `by_draw`, and `of_means` of the posterior.

    Posterior means are shrunk together, so their spread understates the districts' own.

    >>> from distvote.vote_by_race import example_results
    >>> gap_distribution(example_results())["of_means"].dims
    ('versus', 'quantile')
    """
    gaps = rechunk(racial_gap(results, "district", where), {"district": -1})

    def quantiles(values: xr.DataArray) -> xr.DataArray:
        return values.quantile(QUANTILES, "district").transpose(..., "quantile")

    return xr.Dataset({"by_draw": quantiles(gaps), "of_means": quantiles(gaps.mean(SAMPLE))})


def calibration_effects(results: xr.DataTree, where: Where | None = None) -> xr.Dataset:
    """By group and `step`: districts' mean standard errors, and how far their estimates moved.

    Groups that are a tiny part of a district's electorate are counted like any other.

    >>> from distvote.vote_by_race import example_results
    >>> calibration_effects(example_results())["step"].values.tolist()
    ['none to one-way', 'none to two-way', 'one-way to two-way']
    """
    group = group_variable(results)
    shares = share(results, ["calibration", "district", group], where)
    steps = list(combinations(shares.indexes["calibration"], 2))
    if not steps:
        raise InputError("There is no calibration to compare.", "Give the job results or targets.")
    mean, error = shares.mean(SAMPLE), shares.std(SAMPLE, ddof=1).mean("district")
    labels = {"step": [" to ".join(step) for step in steps]}
    before, after = (xr.DataArray(list(side), labels) for side in zip(*steps, strict=True))
    moved = mean.sel(calibration=after).drop_vars("calibration") - mean.sel(
        calibration=before
    ).drop_vars("calibration")
    return xr.Dataset(
        {
            "se_before": error.sel(calibration=before).drop_vars("calibration"),
            "se_after": error.sel(calibration=after).drop_vars("calibration"),
            "mean_difference": moved.mean("district"),
            "rms_difference": (moved**2).mean("district") ** 0.5,
        }
    )
