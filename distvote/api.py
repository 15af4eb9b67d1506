"""Running jobs and opening their stores from Python. The commands are thin layers over these."""

import dataclasses
import os
import re
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import pandas as pd
import xarray as xr

from distvote.errors import ConvergenceError, InputError
from distvote.inference.comparison import Comparison
from distvote.inference.summary import Labels, as_labels
from distvote.jobs.kind import Inputs, TableOptions, load_kind
from distvote.jobs.labels import stored_label, stored_name
from distvote.jobs.loading import Job, JobSource, load_job
from distvote.runner.fingerprint import digest
from distvote.runner.status import Status, describe_convergence, read_status
from distvote.store.folder import Folder
from distvote.store.root import open_tree
lazy from distvote.inference.stan import cmdstan_folder
lazy from distvote.jobs.comparing import compare_sources
lazy from distvote.runner.execute import execute

Store = str | os.PathLike[str]
_LIBRARIES = ("distvote", "numpy", "scipy", "numba", "pandas", "xarray", "zarr", "dask")


def check(job: JobSource, *, overrides: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Read and validate a job's inputs, fit nothing, and say what was understood."""
    loaded = load_job(job, overrides)
    inputs = loaded.kind.read(loaded.spec)
    loaded.kind.plan(loaded.spec, inputs.data)
    return {"kind": loaded.spec.kind, **_describe_inputs(inputs), "digest": digest(inputs.data)}


def run(
    job: JobSource,
    *,
    store: Store | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    refit: bool = False,
    progress: bool = True,
) -> xr.DataTree:
    """Run what is missing of a job, and return its results as `open` does.

    `job` is a job file, or a mapping with the same keys in which a DataFrame can stand for a path.
    `overrides` sets dotted keys, such as `{"sampling.draws": 200}`. The work goes to `scheduler`,
    else to the current Dask client, else to `workers` local workers (by default one per core).
    """
    loaded = load_job(job, overrides)
    return open(
        run_job(loaded, store, scheduler=scheduler, workers=workers, refit=refit, progress=progress)
    )


def run_job(job: Job, store: Store | None, *, progress: bool = True, **options: Any) -> str:
    """Run a loaded job without opening its results, and return the store's address."""
    spec = job.spec
    folder = Folder(store or str(spec.store or f"{job.name}.zarr"))
    inputs = job.kind.read(spec)
    plan = job.kind.plan(spec, inputs.data)
    if spec.sampling.engine == "stan" and options.get("scheduler") is None:
        cmdstan_folder()
    if progress:
        print(*inputs.notes, sep="\n", end="\n" * bool(inputs.notes), file=sys.stderr)
    fields = [field.name for field in dataclasses.fields(inputs.data) if field.compare]
    attributes = {
        "kind": spec.kind,
        "job": without_credentials(spec.model_dump(mode="json", exclude={"store"})),
        "digests": {name: digest(getattr(inputs.data, name)) for name in fields},
        "versions": {library: version(library) for library in _LIBRARIES},
        **_describe_inputs(inputs),
    }
    outcome = execute(plan, folder, attributes, show_progress=progress, **options)
    fits = outcome.convergence
    lines = describe_convergence(fits)
    converged = all(fit.converged for fit in fits.values())
    if not converged and spec.sampling.draws is None:
        raise ConvergenceError(
            f"Sampling reached its limit. {'; '.join(lines[:5])}.",
            f"The draws are in {folder}. Try a longer sampling.warmup or a simpler model.",
        )
    if progress or not converged:
        print(*outcome.notes, *lines, sep="\n", file=sys.stderr)
    return folder.url


def open(store: Store) -> xr.DataTree:
    """The results in a store, with data lazy and coordinates loaded."""
    results = open_tree(Folder(store))
    return load_kind(results.attrs["kind"]).attach(results)


def status(store: Store) -> Status:
    """The units done, failed and left, and how the fits converged."""
    return read_status(Folder(store))


def export(
    results: xr.DataTree | Store,
    table: str | None = None,
    *,
    by: Labels | None = None,
    where: Mapping[str, Labels] | None = None,
    interval: float = 0.8,
) -> pd.DataFrame:
    """One tidy table of summaries: the kind's main table, unless `table` names another."""
    if not isinstance(results, xr.DataTree):
        results = open(results)
    tables = load_kind(results.attrs["kind"]).tables
    if table is not None and table not in tables:
        raise InputError(f"There is no table {table!r}.", f"Use one of {', '.join(tables)}.")
    names = None if by is None else [stored_name(results, name) for name in as_labels(by)]
    labels: dict[str, list[str]] = {}
    for typed, wanted in (where or {}).items():
        name = stored_name(results, typed)
        labels.setdefault(name, []).extend(
            stored_label(results, name, w) for w in as_labels(wanted)
        )
    options = TableOptions(names, interval, labels)
    return tables[table or next(iter(tables))](results, options)


def compare(
    a: xr.DataTree | Store,
    b: xr.DataTree | Store | pd.DataFrame,
    *,
    calibration: str | Sequence[str] | None = None,
    contest: str | Sequence[str] | None = None,
    choice: str | Sequence[str] | None = None,
    versus: str | Sequence[str] | None = None,
    by: str | None = None,
    without: Sequence[str] = (),
    column: str | None = None,
    interval: float = 0.8,
) -> Comparison:
    """A store's shares by district and group, minus another store's or a table's known ones.

    `calibration`, `contest`, `choice` and `versus` (the one rival, for a two-party share) each take
    a label, or a pair for A and B. `by` pools districts, as in `"state"`, after those in `without`
    are left out. `column` names the table's shares.
    """
    asked = {"calibration": calibration, "contest": contest, "choice": choice, "versus": versus}
    without = [without] if isinstance(without, str) else without
    return compare_sources(a, b, asked, by=by, without=without, column=column, interval=interval)


def _describe_inputs(inputs: Inputs[Any]) -> dict[str, Any]:
    rows = {
        key: {**dataclasses.asdict(counts), "used": counts.used}
        for key, counts in inputs.rows.items()
    }
    return without_credentials({"inputs": rows, "notes": list(inputs.notes)})


def without_credentials(value: Any) -> Any:
    """Strip the user, password and query, where tokens travel, from every URL."""
    if isinstance(value, dict):
        return {key: without_credentials(item) for key, item in value.items()}
    if isinstance(value, list):
        return [without_credentials(item) for item in value]
    if isinstance(value, str):
        return re.sub(r"://(?:[^/\s]*@)?([^?\s]*)\S*", r"://\1", value)
    return value
