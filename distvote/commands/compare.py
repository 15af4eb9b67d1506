"""The `compare` command."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from distvote.commands.options import Interval, split_names
from distvote.errors import InputError
lazy from distvote import api, reports
lazy from distvote.commands.output import write_table
lazy from distvote.inference.comparison import TABLES

_TWICE = "Twice for A's, then B's."


def compare(
    a: Annotated[str, typer.Argument(metavar="A", help="A store.")],
    b: Annotated[str, typer.Argument(metavar="B", help="A store, or a table of known shares.")],
    calibration: Annotated[
        list[str] | None, typer.Option(help=f"Default: the fullest. {_TWICE}")
    ] = None,
    contest: Annotated[
        list[str] | None, typer.Option(help=f"Default: those in common. {_TWICE}")
    ] = None,
    choice: Annotated[list[str] | None, typer.Option(help=f"Whose share. {_TWICE}")] = None,
    versus: Annotated[
        list[str] | None, typer.Option(help=f"The one rival, for a two-party share. {_TWICE}")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="LEVEL", help="Pool districts: state, region, all, ...")
    ] = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="PLACES", help="Leave out, as in NC,PA-07.")
    ] = None,
    column: Annotated[str | None, typer.Option(help="The table's column of shares.")] = None,
    interval: Interval = 0.8,
    table: Annotated[
        str | None, typer.Option(help="One as CSV: groups, sizes, homogeneous, gaps or matches.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A file for that table, or for groups.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an HTML report.")
    ] = None,
) -> None:
    """Set a store beside another, or beside known values, by district and group."""
    if table not in (None, *TABLES):
        raise InputError(f"There is no table {table!r}.", f"Use one of {', '.join(TABLES)}.")
    if output is not None and output.resolve() == Path(b).resolve():
        raise InputError(f"{output} holds the known values.", "Choose another --output.")
    found = api.compare(
        a,
        b,
        calibration=calibration,
        contest=contest,
        choice=choice,
        versus=versus,
        by=by,
        without=split_names(*without or []),
        column=column,
        interval=interval,
    )
    if report is not None:
        print(f"Report: {reports.report(found, report)}", file=sys.stderr)
    if table is None and output is None:
        print(found)
        return
    rows = getattr(found, table or "groups")
    if rows.empty:
        raise InputError(
            f"The {table} table does not apply here.",
            "`homogeneous` needs an ecological store, and `gaps` two groups.",
        )
    print(*found.notes, sep="\n", file=sys.stderr)
    write_table(rows, output)
