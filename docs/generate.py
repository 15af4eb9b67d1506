"""Writes the job-file and store references from their schemas: `python docs/generate.py`."""

import json
import types
import typing
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from pydantic import BaseModel

from distvote.jobs.kind import KIND_NAMES, load_kind
from distvote.jobs.spec import JobSpec
from distvote.store.schema import FORMAT_VERSION, load_schema

NOTICE = "<!-- Written by docs/generate.py. Edit the schemas, and run it again. -->"
JOB_FILES = """\
# Job files

A job file is TOML, and its paths are relative to it. An unknown key is an error that names the
nearest valid one. `distvote init KIND` writes a commented file, and `--set sampling.draws=200`
overrides one key. From Python, a job can be a dict, and a DataFrame can stand for any path.
A key with no default is required, if its section is there.
"""
STORE = f"""\
# The store

A store is one Zarr (format 3) group tree, in distvote's format version {FORMAT_VERSION}. A later
distvote opens every store that a released one wrote; `storage/` keeps a frozen store of each
version to prove it. `xarray.open_datatree(path, engine="zarr")` opens one without distvote, and
`posterior` and `sample_stats` follow ArviZ's conventions.

Shares are proportions, and missing values are NaN. `state`, `division` and `region` are coordinates
along `district`. The root's attributes hold the resolved job, the inputs' digests and row counts,
library versions and convergence, and no credentials. The folder `work` is private to reruns.
Below, `*` stands for any one name and `...` for any number of dimensions.
"""
_WORDS = {str: "text", int: "integer", float: "number", bool: "true or false", pd.DataFrame: "path"}


def members(annotation) -> list:
    """The alternatives of a type, with no None and no annotations."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return members(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [
            m for argument in arguments if argument is not type(None) for m in members(argument)
        ]
    return [annotation]


def describe(annotation) -> str:
    alternatives = members(annotation)
    if pd.DataFrame in alternatives:
        return "path"
    words = []
    for member in alternatives:
        origin, arguments = typing.get_origin(member), typing.get_args(member)
        if origin is typing.Literal:
            words += [f"`{json.dumps(value)}`" for value in arguments]
        elif origin in (list, tuple):
            words.append(f"list of {describe(arguments[0])}")
        elif origin is dict:
            words.append(f"table of {describe(arguments[1])}")
        else:
            words.append(_WORDS.get(member, "table"))
    return " or ".join(words)


def sections_in(annotation) -> Iterator[tuple[str, type[BaseModel]]]:
    """The sections that a type holds, with what follows its key in their paths."""
    for member in members(annotation):
        origin, arguments = typing.get_origin(member), typing.get_args(member)
        if isinstance(member, type) and origin is None and issubclass(member, BaseModel):
            yield "", member
        elif origin in (list, tuple, dict):
            for _, section in sections_in(arguments[1] if origin is dict else arguments[0]):
                yield ".NAME" if origin is dict else "[]", section


def key_rows(section: type[BaseModel], prefix: str = "", skip=()) -> Iterator[list[str]]:
    for name, field in section.model_fields.items():
        if name in skip:
            continue
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        shown = "" if field.is_required() else "optional"
        if not isinstance(default, BaseModel) and default not in (None, (), [], {}):
            shown = f"`{json.dumps(default)}`"
        yield [f"`{prefix}{name}`", describe(field.annotation), shown, field.description or ""]
        for suffix, inner in sections_in(field.annotation):
            yield from key_rows(inner, f"{prefix}{name}{suffix}.")


def table(header: list[str], rows) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(' '.join(cell.split()) for cell in line)} |\n" for line in lines)


def job_files() -> str:
    header = ["Key", "Type", "Default", "Meaning"]
    parts = [JOB_FILES, "## Every kind\n", table(header, key_rows(JobSpec))]
    for kind in KIND_NAMES:
        rows = key_rows(load_kind(kind).spec, skip=JobSpec.model_fields)
        parts += [f"## `{kind}`\n", table(header, rows)]
    return "\n".join(parts)


def store() -> str:
    parts = [STORE]
    for kind in KIND_NAMES:
        parts.append(f"## `{kind}`\n")
        for name, group in load_schema(kind).items():
            rows = (
                [
                    f"`{variable}`",
                    ", ".join(f"`{dim}`" for dim in about["dims"]),
                    about["dtype"],
                    about["description"],
                ]
                for variable, about in group["variables"].items()
            )
            parts += [f"### `{name}`\n\n{group['description']}\n"]
            parts += [table(["Variable", "Dimensions", "Type", "Meaning"], rows)]
    return "\n".join(parts)


def pages() -> dict[Path, str]:
    made = {"job-files.md": job_files(), "store.md": store()}
    return {Path(__file__).parent / name: f"{NOTICE}\n\n{text}" for name, text in made.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
