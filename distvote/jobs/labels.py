"""Matches the names and labels that a user types to those of a store."""

from collections.abc import Iterable
from contextlib import suppress

import xarray as xr

from distvote.errors import InputError
from distvote.readers.districts import parse_district, parse_state
from distvote.readers.spelling import fold


def stored_name(results: xr.DataTree, typed: str) -> str:
    """The coordinate that `typed` spells, or else `typed`, which its user then refuses."""
    return _match([typed], (str(name) for node in results.subtree for name in node.coords))


def stored_label(results: xr.DataTree, name: str, typed: str) -> str:
    """The label of a coordinate that `typed` spells, as input files may: `ny-1`, `New York`."""
    spellings = [typed]
    with suppress(InputError):
        if name == "state":
            spellings.append(parse_state(typed))
        elif name == "district":
            spellings.append(parse_district(typed) or typed)
    nodes = [node for node in results.subtree if name in node.coords]
    return _match(spellings, (str(label) for n in nodes for label in n.coords[name].values.flat))


def _match(spellings: list[str], labels: Iterable[str]) -> str:
    known = dict.fromkeys(labels)
    if spellings[0] in known:
        return spellings[0]
    folded = {fold(label): label for label in known}
    return next((folded[fold(text)] for text in spellings if fold(text) in folded), spellings[0])
