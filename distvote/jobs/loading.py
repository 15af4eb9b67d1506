"""Reads a job file into the specification of its kind."""

import copy
import difflib
import os
import re
import tomllib
import typing
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from distvote.errors import InputError
from distvote.jobs.kind import KIND_NAMES, Kind, load_kind
from distvote.jobs.spec import JobSpec

JobSource = str | os.PathLike[str] | Mapping[str, Any]
_MAX_BYTES = 1_000_000


@dataclass(frozen=True)
class Job:
    name: str
    kind: Kind[Any, Any]
    spec: JobSpec


def load_job(source: JobSource, overrides: Mapping[str, Any] | None = None) -> Job:
    """Validate a job file, or a mapping with the same keys. `overrides` has dotted keys."""
    if isinstance(source, Mapping):
        label, name, folder, keys = "The job", "job", Path.cwd(), dict(source)
    else:
        path = Path(source)
        label, name, folder, keys = str(path), path.stem, path.absolute().parent, _read_toml(path)
    for key, value in (overrides or {}).items():
        keys = _with_key(keys, _dotted(key).split("."), value, key)
    if "kind" not in keys:
        raise InputError(f"{label} has no `kind`.", f"Set it to one of {', '.join(KIND_NAMES)}.")
    kind = load_kind(keys["kind"])
    try:
        return Job(name, kind, kind.spec.model_validate(keys, context={"folder": folder}))
    except ValidationError as error:
        raise _explain(error, kind.spec, label) from None


def parse_override(assignment: str) -> tuple[str, Any]:
    """Split `KEY=VALUE`. The value is TOML, or else plain text, as shells strip the quotes."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"Cannot read --set {assignment}.", "Write KEY=VALUE, as in seed=7.")
    try:
        return _dotted(key), tomllib.loads(f"value = {text}")["value"]
    except ValueError, RecursionError:
        return _dotted(key), text


def _dotted(key: str) -> str:
    """`targets[0].se`, as messages write it, is `targets.0.se`."""
    return re.sub(r"\[(\d+)\]", r".\1", key.strip())


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is too large to be a job file.", "Give the TOML job file.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}.",
            "Save it as UTF-8, put text in straight quotes, and write paths with forward slashes.",
        ) from error


def _with_key(section: Any, path: Sequence[str], value: Any, full_key: str) -> Any:
    """A copy of `section` with one key set. A number picks a table from a list, counting from 0."""
    if not path:
        return value
    key: Any = path[0]
    if isinstance(section, list) and key in map(str, range(len(section))):
        key = int(key)
    elif not isinstance(section, dict):
        raise InputError(
            f"Cannot set {full_key}: there is no table that could hold {key!r}.",
            "Write section.key, or section.0.key for the first of several tables.",
        )
    changed = copy.copy(section)
    inner = section[key] if isinstance(section, list) else section.get(key, {})
    changed[key] = _with_key(inner, path[1:], value, full_key)
    return changed


def _explain(error: ValidationError, spec: type[BaseModel], label: str) -> InputError:
    # A misspelt key also makes the right one missing, and is the better thing to name.
    fault = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    if isinstance(cause := fault.get("ctx", {}).get("error"), InputError):
        return InputError(f"{label}: {cause.fault}", cause.remedy)
    # pydantic also names the alternative of a union that it tried.
    location = [str(part) for part in fault["loc"] if not str(part).startswith("constrained-")]
    key = ".".join(location)
    if fault["type"] == "extra_forbidden":
        valid = _keys_at(spec, location[:-1])
        nearest = difflib.get_close_matches(location[-1], valid, n=1, cutoff=0)
        return InputError(
            f"{label} has an unknown key, {key}.",
            f"Did you mean {''.join(nearest)}? The keys there are {', '.join(valid)}.",
        )
    if fault["type"] == "missing":
        return InputError(f"{label} lacks the key {key}.", "Add it.")
    reason = re.sub(r"^Value error, | after validation", "", fault["msg"])
    reason = re.sub(r"^(Input|Tuple|List) should", "It should", reason)
    value = "" if isinstance(fault["input"], dict) else f" is {repr(fault['input'])[:80]}, which"
    return InputError(
        f"{label}: {key or 'the job'}{value} is not valid.", f"{reason[0].upper()}{reason[1:]}."
    )


def _keys_at(section: type[BaseModel], location: Sequence[str]) -> list[str]:
    for key in location:
        if key in section.model_fields:
            section = next(_sections_in(section.model_fields[key].annotation), section)
    return list(section.model_fields)


def _sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _sections_in(argument)
