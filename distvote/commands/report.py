"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from distvote.commands.options import Interval, StoreUrl
lazy from distvote import api, reports
lazy from distvote.commands.output import warn_if_unconverged
lazy from distvote.store.folder import Folder


def report(
    store: StoreUrl,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Default: the store's name with .html, in this folder."
        ),
    ] = None,
    interval: Interval = 0.8,
    geojson: Annotated[
        Path | None, typer.Option(help="Districts' outlines, to draw in place of tiles.")
    ] = None,
    geojson_key: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Their property of districts. Default: the best match."),
    ] = None,
) -> None:
    """Write one HTML file that works offline, and print its path."""
    output = output or Path(f"{Path(Folder(store).url).name.removesuffix('.zarr')}.html")
    print(
        reports.report(store, output, interval=interval, geojson=geojson, geojson_key=geojson_key)
    )
    warn_if_unconverged(api.open(store))
