"""The private output of a unit, kept under its fingerprint.

An output is a few named Datasets, its sections, in one `.npz` file. One file is written atomically
and costs a millisecond, where a Zarr group of small arrays costs a hundred.
"""

import json
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from distvote.errors import RunError
from distvote.store.folder import Folder

UNITS = "work/units"
Output = Mapping[str, xr.Dataset]


@dataclass(frozen=True)
class Saved:
    """A handle on one unit's output. `saved["posterior"]` reads that section alone."""

    folder: Folder
    fingerprint: str

    def write(self, output: Output, marker: Mapping[str, Any]) -> None:
        """Write the data, then the marker that says that the unit is done."""
        arrays: dict[str, Any] = {}
        header: dict[str, Any] = {}
        for section, dataset in output.items():
            described = {}
            for name, variable in dataset.variables.items():
                values = variable.to_numpy()
                if values.dtype.kind in "OT":
                    values = values.astype(object).astype(str)
                described[name] = {
                    "member": (member := f"a{len(arrays)}"),
                    "dims": variable.dims,
                    "is_coordinate": name in dataset.coords,
                }
                arrays[member] = values
            header[section] = {"variables": described, "attrs": dataset.attrs}
        with self.folder.writing(f"{UNITS}/{self.fingerprint}.npz") as file:
            np.savez(file, header=json.dumps(header), **arrays)
        self.folder.write_json(f"{UNITS}/{self.fingerprint}.json", marker)

    def is_finished(self) -> bool:
        return all(self.folder.exists(f"{UNITS}/{self.fingerprint}.{x}") for x in ("json", "npz"))

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, dict[str, Any]]]:
        name = f"{UNITS}/{self.fingerprint}.npz"
        try:
            with self.folder.reading(name) as file, np.load(file) as arrays:
                yield arrays, json.loads(arrays["header"].item())
        except (zipfile.BadZipFile, EOFError, ValueError) as error:
            raise RunError(
                f"{self.folder}/{name} is damaged.", "Delete that file and run the job again."
            ) from error

    def read(self, section: str, variables: Collection[str] | None = None) -> xr.Dataset:
        """A section's coordinates, with all of its variables or the named ones."""
        with self._opened() as (arrays, header):
            data: dict[str, Any] = {}
            coordinates: dict[str, Any] = {}
            for name, about in header[section]["variables"].items():
                if about["is_coordinate"]:
                    coordinates[name] = (about["dims"], arrays[about["member"]])
                elif variables is None or name in variables:
                    data[name] = (about["dims"], arrays[about["member"]])
        return xr.Dataset(data, coordinates, header[section]["attrs"])

    def __getitem__(self, section: str) -> xr.Dataset:
        return self.read(section)

    def dimensions(self, section: str) -> dict[str, tuple[str, ...]]:
        """The dimensions of each of a section's variables, without reading them."""
        with self._opened() as (_, header):
            variables = header[section]["variables"].items()
        return {name: tuple(v["dims"]) for name, v in variables if not v["is_coordinate"]}


def finished_units(folder: Folder) -> set[str]:
    """The fingerprints that have both their data and their marker."""
    names = set(folder.names(UNITS))
    return {name[:-5] for name in names if name.endswith(".json") and f"{name[:-5]}.npz" in names}


def discard_units(folder: Folder, keep: Collection[str]) -> None:
    """Delete every other unit, and the remains of interrupted writes."""
    for name in folder.names(UNITS):
        if name.partition(".")[0] not in keep or name.endswith(".partial"):
            folder.remove(f"{UNITS}/{name}")
