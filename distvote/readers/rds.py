"""R data frames, including the labelled columns that the haven package makes."""

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import rdata

from distvote.errors import InputError
from distvote.readers.grid import Loaded, Wanted
from distvote.readers.limits import check_shape


def read_rds(path: Path, name: str, wanted: Wanted) -> Loaded:
    """The format has no index of columns, so the whole file is parsed."""
    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "haven_labelled": _labelled,
        "labelled": _labelled,
        "data.frame": lambda columns, attributes: _Columns(columns),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about classes such as tibble
        parsed = rdata.parser.parse_file(path, extension=".rds")
        columns = rdata.conversion.convert(parsed, constructors, default_encoding="utf-8")
    if not isinstance(columns, _Columns):
        raise InputError(f"{name} holds no data frame.", "Save one data frame with saveRDS().")
    header = [str(column) for column in columns]
    chosen = [header[position] for position in wanted.positions(header)]
    frame = pd.DataFrame({column: pd.Series(columns[column]) for column in chosen})
    check_shape(name, *frame.shape)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    labels = {c: columns[c].attrs["labels"] for c in chosen if isinstance(columns[c], pd.Series)}
    return Loaded(frame, header, value_labels=labels)


class _Columns(dict[str, Any]):
    """The columns of a data frame, of which most are never converted."""


def _labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
    column = pd.Series(values)
    codes: Any = attributes.get("labels")
    names = codes.coords[codes.dims[0]].values if hasattr(codes, "coords") else []
    column.attrs["labels"] = {codes.values[i]: str(label) for i, label in enumerate(names)}
    return column
