"""Runs a job on a Dask scheduler that is already running.

    python jobs/submit_dask.py house.toml --scheduler-file ~/scheduler.json --store s3://bucket/house

Beyond `distvote run --scheduler`, this reads a scheduler file and takes certificates for TLS.
"""

import json
from pathlib import Path
from typing import Annotated

import typer
from distributed import Security

from distvote.commands.exits import run_app
from distvote.commands.main import run
from distvote.commands.options import JobFile, Overrides, Refit
from distvote.errors import InputError
from distvote.runner.cluster import remote_client

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
File = Annotated[Path | None, typer.Option(exists=True, dir_okay=False, metavar="FILE")]


@app.command(help=__doc__)
def submit(
    job: JobFile,
    store: Annotated[str | None, typer.Option(help="A shared folder or an s3:// URL.")] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS")] = None,
    scheduler_file: File = None,
    tls_ca_file: File = None,
    tls_cert: File = None,
    tls_key: File = None,
    overrides: Overrides = None,
    refit: Refit = False,
) -> None:
    if scheduler_file is not None:
        try:
            scheduler = json.loads(scheduler_file.read_bytes())["address"]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{scheduler_file} holds no address.",
                "Give the file that `dask scheduler --scheduler-file` wrote.",
            ) from error
    if scheduler is None:
        raise InputError("No scheduler is named.", "Give --scheduler or --scheduler-file.")
    files = {"tls_ca_file": tls_ca_file, "tls_client_cert": tls_cert, "tls_client_key": tls_key}
    security = Security(**{key: str(path) for key, path in files.items() if path})
    with remote_client(scheduler, security=security):
        run(job, store, overrides=overrides, refit=refit)


if __name__ == "__main__":
    run_app(app)
