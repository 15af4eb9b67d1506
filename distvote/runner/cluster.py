"""Finds or starts the Dask cluster for a run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, default_client
from distributed.comm import inproc

from distvote.errors import InputError

_LOCAL_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.large-graph-warning-threshold": "10GB",
    # A long compilation holds the GIL, and a worker in this very process cannot have died.
    "distributed.scheduler.worker-ttl": None,
}


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """The given scheduler, else a local cluster of `workers`, else the current client."""
    if scheduler is not None:
        try:
            client = Client(scheduler, set_as_default=False, timeout=15)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {scheduler}: {error}",
                "Check the address, or leave it out to run on this machine.",
            ) from error
        with client:
            yield client
    elif workers is None and (current := _current_client()) is not None:
        yield current
    else:
        with _local_client(workers or CPU_COUNT) as client:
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
        yield client
