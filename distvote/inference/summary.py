"""Summaries of draws."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from distvote.errors import InputError

Labels = str | int | Iterable[str | int]
SAMPLE = ("chain", "draw")
_STATISTICS = ("mean", "sd", "lower", "upper")


def summarize(draws: xr.DataArray, interval: float = 0.8) -> xr.Dataset:
    """The mean, standard deviation and central interval over chains and draws. Lazy if they are.

    >>> draws = xr.DataArray(np.arange(11.0), dims="draw")
    >>> summary = summarize(draws)
    >>> [round(float(summary[name]), 6) for name in ("lower", "mean", "upper")]
    [1.0, 5.0, 9.0]
    """
    if not 0 < interval < 1:
        raise InputError(f"The interval is {interval}.", "Give a proportion, such as 0.8.")
    dims = [dim for dim in SAMPLE if dim in draws.dims]
    if draws.chunks is not None:
        draws = rechunk(draws, {dim: -1 if dim in dims else "auto" for dim in draws.dims})

    def statistics(values: np.ndarray) -> tuple[np.ndarray, ...]:
        values = values.reshape(*values.shape[: -len(dims)], -1).astype(float)
        bounds = np.quantile(values, [(1 - interval) / 2, (1 + interval) / 2], axis=-1)
        return values.mean(axis=-1), values.std(axis=-1, ddof=1), *bounds

    results = xr.apply_ufunc(
        statistics,
        draws,
        input_core_dims=[dims],
        output_core_dims=[[]] * len(_STATISTICS),
        dask="parallelized",
        output_dtypes=[float] * len(_STATISTICS),
        keep_attrs=False,
    )
    return xr.Dataset(dict(zip(_STATISTICS, results, strict=True)), attrs={"interval": interval})


def rechunk(array: xr.DataArray, chunks: Mapping[Any, Any]) -> xr.DataArray:
    """Chunk the data alone. xarray's own `chunk` makes coordinates such as `state` lazy too."""
    return array.copy(deep=False, data=array.variable.chunk(chunks).data)


def tidy(table: xr.Dataset, order: Sequence[str] | None = None) -> pd.DataFrame:
    """One row per combination of labels: the dimensions, then the variables."""
    table = table.reset_coords(drop=True).compute()
    if not table.dims:
        return pd.DataFrame({name: [variable.item()] for name, variable in table.items()})
    return table.to_dataframe(dim_order=order).reset_index()


def as_labels(given: Labels) -> list[str]:
    """One label or several, as text and each once."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [str(given)]
    return list(dict.fromkeys(map(str, given)))


def select[Labelled: (xr.DataArray, xr.Dataset)](
    data: Labelled, where: Mapping[str, Sequence[str]]
) -> Labelled:
    """Keep the given labels, written as text, of each dimension or coordinate along one."""
    for name, wanted in where.items():
        known = [str(key) for key, coordinate in data.coords.items() if coordinate.ndim == 1]
        if name not in known:
            raise InputError(f"Cannot select by {name!r}.", f"Use one of {', '.join(known)}.")
        labels = data[name].to_numpy().astype(object).astype(str)
        if unknown := [label for label in wanted if label not in labels]:
            examples = ", ".join(pd.unique(labels)[:12])
            raise InputError(f"There is no {name} {unknown[0]!r}.", f"Use labels like {examples}.")
        data = data.isel({data[name].dims[0]: np.flatnonzero(np.isin(labels, wanted))})
    return data
