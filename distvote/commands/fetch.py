"""The `fetch` commands. Each prints the paths of the files that it saved."""

from pathlib import Path
from typing import Annotated

import typer

from distvote.commands.options import split_names
lazy from distvote.fetch import fetch_acs, fetch_ces, fetch_mit

app = typer.Typer(help="Download public data.", no_args_is_help=True, rich_markup_mode=None)

Output = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Where files go.")]
Refresh = Annotated[bool, typer.Option("--refresh", help="Ask the publisher, even if cached.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that differ.")]
Server = Annotated[str | None, typer.Option(metavar="URL", help="A mirror of the service.")]


@app.command()
def acs(
    year: Annotated[int, typer.Argument(metavar="YEAR", help="The survey's last year.")],
    geography: Annotated[str, typer.Option(help="congress, state-upper or state-lower.")] = (
        "congress"
    ),
    state: Annotated[
        list[str] | None, typer.Option(help="Only these states, as in NY,NJ. Default: all.")
    ] = None,
    span: Annotated[int, typer.Option(help="The 1-year or the 5-year survey.")] = 5,
    output: Output = Path(),
    refresh: Refresh = False,
    overwrite: Overwrite = False,
    server: Server = None,
) -> None:
    """Census tables of race, education and citizens. Needs a key in CENSUS_API_KEY."""
    paths = fetch_acs(
        year,
        output,
        geography=geography,
        states=split_names(*state or []),
        span=span,
        refresh=refresh,
        overwrite=overwrite,
        server=server,
    )
    print(*paths, sep="\n")


@app.command()
def ces(
    year: Annotated[
        int | None, typer.Argument(metavar="[YEAR]", help="Default: the cumulative file.")
    ] = None,
    output: Output = Path(),
    refresh: Refresh = False,
    overwrite: Overwrite = False,
    server: Server = None,
) -> None:
    """The Cooperative Election Study."""
    print(*fetch_ces(year, output, refresh=refresh, overwrite=overwrite, server=server), sep="\n")


@app.command()
def mit(
    chamber: Annotated[str, typer.Argument(metavar="[CHAMBER]", help="house or senate.")] = "house",
    file: Annotated[Path | None, typer.Option(help="Convert a copy saved by hand.")] = None,
    output: Output = Path(),
    refresh: Refresh = False,
    overwrite: Overwrite = False,
    server: Server = None,
) -> None:
    """MIT Election Lab's returns, as published and with one row per seat."""
    paths = fetch_mit(
        chamber, output, file=file, refresh=refresh, overwrite=overwrite, server=server
    )
    print(*paths, sep="\n")
