"""The root of a store: recognising it, publishing groups in it and opening it."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import xarray as xr
lazy import zarr
lazy from zarr.core.buffer import default_buffer_prototype

from distvote.errors import DistvoteError, InputError
from distvote.store.faults import reporting_faults
from distvote.store.folder import Folder
from distvote.store.schema import FORMAT_VERSION

_ROOT = "zarr.json"
_FORMAT_KEY = "distvote_format"


def is_vacant(folder: Folder) -> bool:
    """Whether there is nothing here, but for the remains of an interrupted first write."""
    return not folder.is_file() and all(
        name.startswith(_ROOT) and name.endswith(".partial") for name in folder.names()
    )


def has_root(folder: Folder) -> bool:
    return folder.exists(_ROOT)


def read_root(folder: Folder) -> tuple[dict[str, Any], dict[str, Any]]:
    """The root's attributes, and the metadata of every public node by its path."""
    try:
        root = folder.read_json(_ROOT)
        version = root["attributes"][_FORMAT_KEY]
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError) as error:
        fault = "is not a distvote store" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}.", "Check the path, or choose another.") from error
    if version > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {version}; this distvote reads up to {FORMAT_VERSION}.",
            "Upgrade distvote.",
        )
    return root["attributes"], (root.get("consolidated_metadata") or {}).get("metadata", {})


def write_root(folder: Folder, attributes: Mapping[str, Any], nodes: Mapping[str, Any]) -> None:
    """Make exactly these nodes public, in one atomic write.

    Readers find groups through the consolidated metadata. Zarr's own consolidation would list
    whatever is on disk, private work and half-moved groups included.
    """
    consolidated = {"kind": "inline", "must_understand": False, "metadata": nodes}
    root = {
        "zarr_format": 3,
        "node_type": "group",
        "attributes": {**attributes, _FORMAT_KEY: FORMAT_VERSION},
        "consolidated_metadata": consolidated,
    }
    folder.write_json(_ROOT, root)


def publish(
    folder: Folder,
    attributes: Mapping[str, Any],
    staging: str,
    staged: Mapping[str, Any],
) -> None:
    """Swap the groups staged under `staging` in, and keep the others of `attributes["groups"]`."""
    old_attributes, old_nodes = read_root(folder)
    new_groups = [path for path in staged if "/" not in path]
    kept = {
        group: fingerprint
        for group, fingerprint in attributes["groups"].items()
        if group not in new_groups
    }
    nodes = {path: node for path, node in old_nodes.items() if path.partition("/")[0] in kept}
    if stale := {*new_groups, *old_attributes.get("groups", {})} - set(kept):
        # Withdrawn first, so that a crash in between leaves no group half old and half new.
        write_root(folder, {**old_attributes, "groups": kept, "complete": False}, nodes)
    for group in stale:
        folder.remove(group)
    for group in new_groups:
        folder.move(f"{staging}/{group}", group)
    for path, metadata in staged.items():
        document = metadata.to_buffer_dict(default_buffer_prototype())[_ROOT]
        nodes[path] = json.loads(document.to_bytes())
    files = {group: old_attributes.get("files", {}).get(group, {}) for group in kept}
    files |= {group: _count_files(folder, group) for group in new_groups}
    write_root(folder, {**attributes, "files": files, "complete": True}, nodes)


def _count_files(folder: Folder, group: str) -> Counter[str]:
    """By variable. Zarr reads a lost chunk as missing values, so only a count can reveal it."""
    return Counter(path.split("/")[0] for path in folder.files(group) if "/c" in path)


def _lost_variables(folder: Folder, attributes: Mapping[str, Any]) -> Iterator[str]:
    for group, expected in attributes.get("files", {}).items():
        yield from (f"{group}/{name}" for name in Counter(expected) - _count_files(folder, group))


def open_tree(folder: Folder) -> xr.DataTree:
    """A finished store, with its data lazy and its coordinates loaded."""
    with reporting_faults(folder):
        attributes, _ = read_root(folder)
        missing = [name for name in attributes.get("groups", {}) if not folder.exists(name)]
    if missing or not attributes.get("complete"):
        fault = f"lacks its group {missing[0]!r}" if missing else "has no finished results yet"
        raise InputError(
            f"{folder} {fault}.", "See `distvote status`, and run the job again to complete it."
        )
    if lost := next(_lost_variables(folder, attributes), None):
        raise _damaged(folder, lost, "are missing")
    with naming_damage(folder):
        groups = xr.open_groups(folder.url, engine="zarr", chunks=None, consolidated=True)
        return xr.DataTree.from_dict({path: _lazy(group) for path, group in groups.items()})


@contextmanager
def naming_damage(folder: Folder) -> Iterator[None]:
    """If what is read within fails because a chunk is corrupt, say whose chunk it is."""
    try:
        yield
    except DistvoteError:
        raise
    except (RuntimeError, ValueError) as error:
        for path, node in read_root(folder)[1].items():
            try:
                if node["node_type"] == "array":
                    zarr.open_array(f"{folder.url}/{path}", mode="r")[...]
            except RuntimeError, ValueError:
                raise _damaged(folder, path, "cannot be read") from error
        raise


def _damaged(folder: Folder, variable: str, fault: str) -> InputError:
    return InputError(
        f"{folder} is damaged: files of {variable} {fault}.",
        f"Delete its folder {variable.partition('/')[0]} and run the job again.",
    )


def _lazy(group: xr.Dataset) -> xr.Dataset:
    """Data as Dask arrays; coordinates loaded, with text as Python strings."""
    coordinates = {}
    for name, coordinate in group.coords.items():
        labels = coordinate.to_numpy()
        labels = labels.astype(object) if labels.dtype.kind == "T" else labels
        coordinates[name] = (coordinate.dims, labels)
    data = {
        # A fresh name, since a later run may put other values at the same path.
        name: array.variable.chunk(array.encoding["preferred_chunks"], name=f"{name}-{uuid4().hex}")
        for name, array in group.items()
    }
    return xr.Dataset(data, coordinates, group.attrs)
