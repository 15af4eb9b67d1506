"""Builds a public group in a private folder, from parts that workers write side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
import zarr
from zarr.storage import MemoryStore

from distvote.store.folder import Folder
from distvote.store.saved import Saved
from distvote.store.schema import declaration, group_description

_FILL = {"f": np.nan, "i": 0, "u": 0, "b": False, "U": ""}


@dataclass(frozen=True)
class PartWriter:
    """Copies one unit's section into its own chunks of a staged group."""

    saved: Saved
    section: str
    group_url: str
    region: Mapping[str, slice]
    labels: Mapping[str, pd.Index]
    """The group's labels along the dimensions that are not split among parts."""

    def __call__(self) -> None:
        part = self.saved[self.section]
        differing = {
            dim: labels
            for dim, labels in self.labels.items()
            if dim in part.indexes and list(part.indexes[dim]) != list(labels)
        }
        for name, variable in part.reset_coords(drop=True).items():
            array = zarr.open_array(f"{self.group_url}/{name}", mode="r+", zarr_format=3)
            own = {dim: labels for dim, labels in differing.items() if dim in variable.dims}
            values = variable.reindex(own, fill_value=array.fill_value).to_numpy()
            array[tuple(self.region.get(str(dim), slice(None)) for dim in variable.dims)] = values


def stage_group(
    folder: Folder,
    path: str,
    kind: str,
    name: str,
    frame: xr.Dataset,
    parts: Sequence[Saved],
    section: str,
    split: Sequence[str],
) -> tuple[dict[str, Any], list[PartWriter]]:
    """Write a group's metadata and `frame` under `path`.

    Returns the metadata of each node by its public path, and the writers that fill the rest.
    """
    part_coordinates = [part.read(section, ()) for part in parts]
    frame = _with_coordinates(frame, part_coordinates)
    regions = [_region(frame, coordinates, split) for coordinates in part_coordinates]
    split_chunks = check_one_writer(regions, {dim: frame.sizes[dim] for dim in split})
    url = f"{folder.url}/{path}"
    extra_coordinates = [str(key) for key in frame.coords if key not in frame.dims]
    attributes = {**frame.attrs, "description": group_description(kind, name)}
    if extra_coordinates:
        attributes["coordinates"] = " ".join(extra_coordinates)
    # Built in memory, since Zarr asks object storage several questions in turn for each array.
    files: dict[str, Any] = {}
    group = zarr.create_group(MemoryStore(files), zarr_format=3, attributes=attributes)
    nodes: dict[str, Any] = {name: group.metadata}

    def create(variable: str, dims: Sequence[str], dtype: str, **options: Any) -> Any:
        array = group.create_array(
            variable,
            shape=[frame.sizes[dim] for dim in dims],
            dtype=dtype,
            dimension_names=dims,
            fill_value=_FILL[np.dtype(dtype).kind],
            **options,
        )
        nodes[f"{name}/{variable}"] = array.metadata
        return array

    def create_declared(variable: str, dims: Sequence[str]) -> Any:
        declared = declaration(kind, name, variable, dims)
        sizes = {**declared.chunks, **split_chunks}
        chunks = [max(1, min(frame.sizes[dim], sizes.get(dim, frame.sizes[dim]))) for dim in dims]
        about = {"description": declared.description}
        return create(variable, dims, declared.dtype, chunks=chunks, attributes=about)

    for key, variable in frame.variables.items():
        dims, values = [str(dim) for dim in variable.dims], variable.to_numpy()
        if key in frame.coords:
            dtype = "str" if values.dtype.kind in "OUT" else values.dtype.name
            array = create(str(key), dims, dtype, chunks=[max(1, n) for n in values.shape])
        else:
            array = create_declared(str(key), dims)
        # Zarr encodes text in memory order, which would scramble a transposed array.
        array[...] = np.asarray(values, order="C")
    from_parts = {key: dims for part in parts for key, dims in part.dimensions(section).items()}
    for key, part_dims in from_parts.items():
        if len(parts) > 1 and not set(split) <= set(part_dims):
            raise ValueError(f"{name}/{key} lacks one of {split}, so its parts would collide")
        create_declared(key, part_dims)
    folder.write_files({f"{path}/{key}": content.to_bytes() for key, content in files.items()})
    labels = {str(dim): index for dim, index in frame.indexes.items() if dim not in split}
    writers = [
        PartWriter(part, section, url, region, labels)
        for part, region in zip(parts, regions, strict=True)
    ]
    return nodes, writers


def _with_coordinates(frame: xr.Dataset, parts: Sequence[xr.Dataset]) -> xr.Dataset:
    """Give the frame the parts' labels, in order of appearance, where it has none of its own."""
    labels: dict[str, dict[Any, None]] = {}
    for part in parts:
        for dim, index in part.indexes.items():
            labels.setdefault(str(dim), {}).update(dict.fromkeys(index))
    for dim, used in labels.items():
        if dim not in frame.indexes:
            frame = frame.assign_coords({dim: list(used)})
        elif lost := set(used) - set(frame.indexes[dim]):
            raise ValueError(f"The group has no place for {dim} {lost}")
    return frame


def _region(frame: xr.Dataset, part: xr.Dataset, split: Sequence[str]) -> dict[str, slice]:
    region = {}
    for dim in split:
        positions = frame.indexes[dim].get_indexer(part.indexes[dim])
        if (np.diff(positions) != 1).any():
            raise ValueError(f"A part's labels along {dim} are not consecutive")
        region[dim] = slice(int(positions[0]), int(positions[-1]) + 1)
    return region


def check_one_writer(
    regions: Sequence[Mapping[str, slice]], sizes: Mapping[str, int]
) -> dict[str, int]:
    """The chunk size along each split dimension, having checked that each part is one chunk.

    Two writers of one chunk would each read, change and rewrite it, and lose rows silently.
    """
    chunks = {
        dim: max((region[dim].stop - region[dim].start for region in regions), default=size)
        for dim, size in sizes.items()
    }
    taken = set()
    for region in regions:
        corner = tuple(region[dim].start for dim in sizes)
        aligned = all(
            part.start % chunks[dim] == 0 and part.stop == min(part.start + chunks[dim], sizes[dim])
            for dim, part in region.items()
        )
        if corner in taken or not aligned:
            raise ValueError(f"The part at {dict(region)} would share a chunk with another writer")
        taken.add(corner)
    return chunks
