"""The contract that each kind of job fulfils, as `distvote.<kind>.job.kind.KIND`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any
lazy from pathlib import Path

lazy import pandas as pd
lazy import xarray as xr

from distvote.errors import InputError
lazy from distvote.jobs.spec import JobSpec
lazy from distvote.readers.counts import RowCounts
lazy from distvote.runner.plan import Plan

KIND_NAMES = ("vote-by-race", "logisticc", "ecological")


@dataclass(frozen=True)
class Inputs[Data]:
    """A job's inputs, read and validated."""

    data: Data
    """A dataclass of cleaned tables in a canonical order, since the digests are of its fields."""
    rows: Mapping[str, RowCounts]
    """What became of the rows of each input, by its job key."""
    notes: Sequence[str] = ()
    """What was understood, mended or left out, in sentences."""


@dataclass(frozen=True)
class TableOptions:
    """What `distvote export` was asked for. A table refuses an option that it cannot honour."""

    by: Sequence[str] | None = None
    interval: float = 0.8
    where: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Labels to keep, by dimension or coordinate."""


@dataclass(frozen=True)
class Kind[Spec: JobSpec, Data]:
    """Everything that the commands need from one kind of job."""

    spec: type[Spec]
    read: Callable[[Spec], Inputs[Data]]
    """Raises every input error that can be known without fitting. Never imports numba."""
    plan: Callable[[Spec, Data], Plan]
    tables: Mapping[str, Callable[[xr.DataTree, TableOptions], pd.DataFrame]]
    """The tidy tables of `export`. The first is the default."""
    write_demo: Callable[[Path], Path]
    """Writes simulated inputs and their truth into a folder, and returns the job file."""
    score_demo: Callable[[xr.DataTree, Path], pd.DataFrame]
    """The error of the results against the truth in that folder."""
    attach: Callable[[xr.DataTree], xr.DataTree] = lambda results: results
    """Adds lazy, derived groups to an opened store."""


def check_kind(name: object) -> None:
    if name not in KIND_NAMES:
        raise InputError(f"Unknown kind of job: {name!r}.", f"Use one of {', '.join(KIND_NAMES)}.")


def load_kind(name: object) -> Kind[Any, Any]:
    """Import one kind of job, and none of the others."""
    check_kind(name)
    kind: Kind[Any, Any] = import_module(f"distvote.{str(name).replace('-', '_')}.job.kind").KIND
    return kind
