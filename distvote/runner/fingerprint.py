"""Digests of values that depend on their content alone: not on the process or library version."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import pydantic
import xarray as xr


def digest(value: Any) -> str:
    """A hash of plain values, arrays, tables, dataclasses and job sections, nested at will.

    Dataclass fields with `compare=False` are left out.
    """
    text = json.dumps(value, default=_simplify, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _simplify(value: Any) -> Any:
    if isinstance(getattr(value, "fingerprint", None), str):
        return value.fingerprint
    if isinstance(value, np.ndarray):
        return _simplify_array(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, pd.DataFrame):
        return [value.index, [[str(name), column.array] for name, column in value.items()]]
    if isinstance(value, pd.Series):
        return [value.index, value.array]
    if isinstance(value, pd.Categorical):
        return [value.categories, value.codes]
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        return value.to_numpy()
    if isinstance(value, xr.DataArray):
        value = value.to_dataset(name="(values)")
    if isinstance(value, xr.Dataset):
        return {str(name): [v.dims, v.to_numpy()] for name, v in value.variables.items()}
    if isinstance(value, pydantic.BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.compare}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError(f"Cannot digest a {type(value).__name__}")


def _simplify_array(array: np.ndarray) -> Any:
    if array.dtype.kind not in "biuf":
        return [array.shape, [str(item) for item in array.ravel().tolist()]]
    # Adding zero makes -0.0 into 0.0, and NaNs of either sign become one.
    numbers = array.astype("<f8", order="C") + 0.0
    numbers = np.where(np.isnan(numbers), np.nan, numbers)
    return [array.shape, hashlib.sha256(numbers.tobytes()).hexdigest()]
