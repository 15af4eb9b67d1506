"""Runs a job on workers that Slurm starts. This process coordinates, and hosts the scheduler.

    python jobs/submit_slurm.py house.toml --store /scratch/me/house.zarr --workers 16

Whatever has no option here is read from dask-jobqueue's own configuration.
"""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from dask_jobqueue import SLURMCluster
from distributed import Client

from distvote.commands.exits import run_app
from distvote.commands.main import run
from distvote.commands.options import JobFile, Overrides, Refit
from distvote.errors import InputError
from distvote.runner.cluster import WORKER_ENVIRONMENT
from distvote.runner.tls import isolate_tls_failures

_TOP_UP_SECONDS = 2
app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.command(help=__doc__)
def submit(
    job: JobFile,
    store: Annotated[str | None, typer.Option(help="A shared folder or an s3:// URL.")] = None,
    workers: Annotated[int, typer.Option(min=1, help="Slurm jobs, of one worker each.")] = 4,
    cores: Annotated[int, typer.Option(min=1, help="Of each worker.")] = 1,
    memory: Annotated[str, typer.Option(help="Of each worker.")] = "2GiB",
    walltime: Annotated[str, typer.Option(help="Of each worker.")] = "04:00:00",
    partition: str | None = None,
    account: str | None = None,
    interface: Annotated[str | None, typer.Option(help="The network, such as ib0.")] = None,
    logs: Annotated[Path, typer.Option(help="A folder that the nodes share.")] = Path("slurm-logs"),
    overrides: Overrides = None,
    refit: Refit = False,
) -> None:
    os.environ.update(WORKER_ENVIRONMENT)  # sbatch hands the environment on.
    isolate_tls_failures()  # Workers can come and go while the inputs are still being read.
    try:
        logs.mkdir(parents=True, exist_ok=True)
        cluster = SLURMCluster(
            job_name="distvote",
            cores=cores,
            processes=1,  # Threads share one compilation.
            memory=memory,
            walltime=walltime,
            queue=partition,
            account=account,
            interface=interface,
            log_directory=str(logs.absolute()),
            # Without TLS, anyone on the cluster could run code as you through the scheduler.
            security=True,
            shared_temp_directory=str(logs.absolute()),
            scheduler_options={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0"],
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"Cannot set up the workers: {error}", "Check the options.") from error
    with cluster, Client(cluster), _kept_at(cluster, workers):
        run(job, store, overrides=overrides, refit=refit)


@contextmanager
def _kept_at(cluster: SLURMCluster, workers: int) -> Iterator[None]:
    """Submit workers, and replace those that are pre-empted or reach their time limit."""
    _refuse_what_slurm_would(cluster.job_script())
    ended = threading.Event()

    def top_up() -> None:
        while not ended.wait(_TOP_UP_SECONDS):
            cluster.scale(workers)

    cluster.scale(workers)
    thread = threading.Thread(target=top_up, daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _refuse_what_slurm_would(script: str) -> None:
    """dask-jobqueue submits in the background, where a refusal would leave the run waiting."""
    try:
        trial = subprocess.run(
            ["sbatch", "--test-only"], input=script, capture_output=True, text=True
        )
    except FileNotFoundError as error:
        raise InputError("There is no `sbatch` here.", "Run this on a login node.") from error
    if trial.returncode:
        raise InputError(
            f"Slurm refuses the workers: {' '.join(trial.stderr.split())}",
            "Check --partition, --account, --cores, --memory and --walltime.",
        )


if __name__ == "__main__":
    run_app(app)
