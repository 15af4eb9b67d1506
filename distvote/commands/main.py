"""The `distvote` command. Its heavy imports are lazy, so that `--help` is instant."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from distvote.commands import fetch
from distvote.commands.change import change
from distvote.commands.compare import compare
from distvote.commands.daskjob import daskjob
from distvote.commands.exits import run_app
from distvote.commands.options import (
    By,
    Interval,
    JobFile,
    Output,
    Overrides,
    Refit,
    StoreUrl,
    Where,
    parse_where,
    split_names,
)
from distvote.commands.report import report
lazy from distvote import api
lazy from distvote.commands.demo import run_demo
lazy from distvote.commands.init import write_job
lazy from distvote.commands.output import warn_if_unconverged, write_table
lazy from distvote.jobs.loading import load_job, parse_override

app = typer.Typer(
    help="District-level election analysis.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(fetch.app, name="fetch")

Workers = Annotated[int | None, typer.Option(min=1, help="Local workers. Default: one per core.")]


def _overrides(assignments: list[str] | None) -> dict[str, Any]:
    return dict(parse_override(assignment) for assignment in assignments or [])


@app.command()
def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]")] = None,
    kind: Annotated[str, typer.Option(help="vote-by-race, logisticc or ecological.")] = (
        "vote-by-race"
    ),
    workers: Workers = None,
) -> None:
    """Simulate inputs with known truth, run them, print the error and write a report."""
    run_demo(kind, folder or Path("distvote-demo") / kind, workers)


@app.command()
def init(
    kind: Annotated[
        str, typer.Argument(metavar="KIND", help="vote-by-race, logisticc or ecological.")
    ],
    job: Annotated[Path | None, typer.Argument(metavar="[JOB]", help="Default: KIND.toml.")] = None,
) -> None:
    """Write a commented job file to start from."""
    job = job or Path(f"{kind}.toml")
    write_job(kind, job)
    print(job)
    print(f"Put your own files and columns in it, then: distvote check {job}", file=sys.stderr)


@app.command()
def check(
    job: JobFile,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    overrides: Overrides = None,
) -> None:
    """Read and validate a job's inputs, and say what was understood."""
    found = api.check(job, overrides=_overrides(overrides))
    if as_json:
        print(json.dumps(found, indent=2))
        return
    for key, rows in found["inputs"].items():
        print(f"{key}: {rows['source']}: {rows['read']:,} rows read, {rows['used']:,} used")
        for what, counts in (("left out", rows["left_out"]), ("adjusted", rows["adjusted"])):
            for reason, count in counts.items():
                print(f"  {count:,} {what}: {reason}")
    print(*found["notes"], f"digest: {found['digest']}", sep="\n")


@app.command()
def run(
    job: JobFile,
    store: Annotated[str | None, typer.Option(metavar="URL", help="Where results go.")] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="A running Dask scheduler.")
    ] = None,
    workers: Workers = None,
    overrides: Overrides = None,
    refit: Refit = False,
) -> None:
    """Run what is missing of a job, and print the store's address."""
    loaded = load_job(job, _overrides(overrides))
    print(api.run_job(loaded, store, scheduler=scheduler, workers=workers, refit=refit))


@app.command()
def status(store: StoreUrl) -> None:
    """Print the units done, failed and left, and convergence."""
    print(api.status(store))


@app.command()
def export(
    store: StoreUrl,
    table: Annotated[str | None, typer.Option(help="Which table. Default: the main one.")] = None,
    by: By = None,
    where: Where = None,
    interval: Interval = 0.8,
    output: Output = None,
) -> None:
    """Print tidy summaries as CSV, or write them as .csv, .parquet or .xlsx."""
    names, labels = None if by is None else split_names(*by), parse_where(where)
    results = api.open(store)
    write_table(api.export(results, table, by=names, where=labels, interval=interval), output)
    warn_if_unconverged(results)


app.command()(report)
app.command()(compare)
app.command()(change)
app.command()(daskjob)


def main() -> None:
    run_app(app)
