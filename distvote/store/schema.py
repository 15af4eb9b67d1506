"""The store's schema, `storage/schema/<kind>.toml`, which declares every public variable."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache
from typing import Any

from distvote.resources import resource

FORMAT_VERSION = 1
_WILDCARDS = {"...": r"(?:[^/]+/)*", "*": r"[^/]+/"}


@dataclass(frozen=True)
class Declaration:
    """One variable. In `dims`, `*` stands for any one dimension and `...` for any number."""

    dims: Sequence[str]
    dtype: str
    description: str
    chunks: Mapping[str, int] = field(default_factory=dict)

    def allows(self, dims: Sequence[str]) -> bool:
        pattern = "".join(_WILDCARDS.get(dim, f"{re.escape(dim)}/") for dim in self.dims)
        return re.fullmatch(pattern, "".join(f"{dim}/" for dim in dims)) is not None


@cache
def load_schema(kind: str) -> dict[str, Any]:
    """Each group's `description` and `variables`. Names of groups and variables may be globs."""
    return tomllib.loads(resource(f"storage/schema/{kind}.toml").read_text("utf-8"))


def _first_match(entries: Mapping[str, Any], name: str, what: str) -> Any:
    for pattern in (name, *entries):
        if pattern in entries and fnmatchcase(name, pattern):
            return entries[pattern]
    raise ValueError(f"The schema does not declare the {what} {name!r}")


def group_description(kind: str, group: str) -> str:
    return str(_first_match(load_schema(kind), group, "group")["description"])


def declaration(kind: str, group: str, name: str, dims: Sequence[str]) -> Declaration:
    """How a variable is declared. One that breaks the schema is a bug, and is never written."""
    variables = _first_match(load_schema(kind), group, "group")["variables"]
    declared = Declaration(**_first_match(variables, name, f"{group} variable"))
    if not declared.allows(dims):
        raise ValueError(f"{group}/{name} has dimensions {dims}, not {declared.dims}")
    return declared
