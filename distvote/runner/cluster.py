"""Finds or starts the Dask cluster for a run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, default_client
from distributed.comm import inproc
from distributed.utils import silence_logging_cmgr

from distvote.errors import InputError
from distvote.runner.tls import isolate_tls_failures

WORKER_ENVIRONMENT = {
    # A worker holds no results, so one that paused for memory could never free any and resume.
    "DASK_DISTRIBUTED__WORKER__MEMORY__PAUSE": "False",
    "DASK_DISTRIBUTED__WORKER__MEMORY__SPILL": "False",
}
"""For the workers that distvote starts on Slurm and Kubernetes."""

_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # A long compilation holds the GIL, and a worker in this very process cannot have died.
    "distributed.scheduler.worker-ttl": None,
}


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """The given scheduler, else a local cluster of `workers`, else the current client."""
    if scheduler is not None and workers is not None:
        raise InputError(
            "A scheduler has its own workers, so a number of local ones cannot be given too.",
            "Leave out --workers or --scheduler.",
        )
    isolate_tls_failures()
    # A task carries its inputs, since workers have no input files.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "10GB"}):
        if scheduler is not None:
            with remote_client(scheduler, set_as_default=False) as client:
                yield client
        elif workers is None and (current := _current_client()) is not None:
            yield current
        else:
            with _local_client(workers or CPU_COUNT) as client:
                yield client


@contextmanager
def remote_client(scheduler: str, **options: Any) -> Iterator[Client]:
    """A client of a running scheduler. It logs nothing, as the run reports what goes wrong."""
    with silence_logging_cmgr(logging.CRITICAL + 1):
        try:
            client = Client(scheduler, **options)
        except (OSError, ValueError, TypeError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}: {error}",
                "Check the address, or leave it out to run on this machine.",
            ) from error
        with client:
            yield client


def _current_client() -> Client | None:
    try:
        return default_client()
    except ValueError:
        return None


@contextmanager
def _local_client(workers: int) -> Iterator[Client]:
    """Workers as threads: they start at once, share one compilation and open no port to code.

    Users' scripts then need no `__main__` guard either.
    """
    # Dask would otherwise look up the route to a public address, only to name these threads.
    inproc.global_manager._ip = inproc.global_manager._ip or "127.0.0.1"
    with (
        dask.config.set(_LOCAL_SETTINGS),
        LocalCluster(
            processes=False,
            n_workers=1,
            threads_per_worker=workers,
            memory_limit=0,
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        try:
            yield client
        except BaseException:
            # A thread cannot be stopped inside a kernel, and Dask would wait for it.
            for worker in cluster.workers.values():
                cluster.sync(worker.close, executor_wait=False)
            raise
