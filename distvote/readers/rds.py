"""R data frames, including the labelled columns that the haven package makes."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from rdata.conversion import SimpleConverter, convert_attrs
from rdata.parser import DEFAULT_ALTREP_MAP, RObject, RObjectType
from rdata.parser._xdr import ParserXDR

from distvote.errors import InputError
from distvote.readers.grid import Loaded, Wanted
from distvote.readers.limits import check_shape

_BINARY_FORMAT = b"X\n"


def read_rds(path: Path, name: str, wanted: Wanted) -> Loaded:
    """The names come last, so the whole file is parsed. Only wanted columns are converted."""
    not_a_table = InputError(
        f"{name} holds no data frame in R's binary format.", "Save one with saveRDS(data, file)."
    )
    with path.open("rb") as file:
        if file.read(2) != _BINARY_FORMAT:
            raise not_a_table
        parsed = _Parser(file, name).parse_all()
    converter = SimpleConverter(
        {"factor": _factor, "haven_labelled": _labelled, "labelled": _labelled},
        default_encoding="utf-8",
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about classes such as tibble
        attributes = convert_attrs(parsed.object, converter.convert)
        if "data.frame" not in attributes.get("class", ()):
            raise not_a_table
        header = [str(column) for column in attributes["names"]]
        positions = wanted.positions(header)
        check_shape(name, len(parsed.object.value[0].value), len(positions))
        columns = {p: converter.convert(parsed.object.value[p]) for p in positions}
    labels = {header[p]: c.attrs["labels"] for p, c in columns.items() if isinstance(c, pd.Series)}
    frame = pd.DataFrame({position: pd.Series(column) for position, column in columns.items()})
    frame.columns = pd.Index([header[position] for position in positions])
    return Loaded(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), header, value_labels=labels)


class _Parser(ParserXDR):
    """Parses each distinct text once: an object for every cell of the CES takes gigabytes."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(
            memoryview(b""), expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP
        )
        self.file: Any = file
        self.name = name

    def _parse_array(self, dtype: Any) -> np.ndarray:
        return self._parse_array_values(dtype, self._length())

    def _parse_vector_value(self, *context: Any) -> list[RObject]:
        values, seen = [], {}
        read, text_type = self.file.read, RObjectType.CHAR.value
        for _ in range(self._length()):
            raw = read(8)  # An item's flags, and for a text its length, which is −1 for NA.
            if raw[3] == text_type:
                raw += read(max(int.from_bytes(raw[4:], signed=True), 0))
            if raw[3] != text_type or raw not in seen:
                self.file.seek(-len(raw), os.SEEK_CUR)
                seen[raw] = self.parse_R_object(*context)
            values.append(seen[raw])
        return values

    def _length(self) -> int:
        length = self.parse_int()
        check_shape(self.name, length, 0)
        return length


def _factor(codes: Any, attributes: Mapping[str, Any]) -> np.ndarray:
    # The library's own loops over the rows, and takes a code of 0 for the last level.
    return np.array([None, *map(str, attributes["levels"])], object)[np.ma.filled(codes, 0)]


def _labelled(values: Any, attributes: Mapping[str, Any]) -> pd.Series:
    column = pd.Series(values)
    codes: Any = attributes.get("labels")
    names = codes.coords[codes.dims[0]].values if hasattr(codes, "coords") else []
    column.attrs["labels"] = {codes.values[i]: str(label) for i, label in enumerate(names)}
    return column
