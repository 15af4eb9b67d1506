from functools import cache

import pytest

import distvote
from tests.cluster.jobs import results, write_small_job
from tests.cluster.processes import Processes

# It needs the servers' libraries, and the search for doctests would import it.
collect_ignore = ["kubernetes.py"]


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """For a kind: a small job, and its results from one local worker."""

    @cache
    def job_and_results(kind):
        folder = tmp_path_factory.mktemp(kind)
        job = write_small_job(kind, folder)
        distvote.run(job, store=folder / "reference.zarr", workers=1, progress=False)
        return job, results(folder / "reference.zarr")

    return job_and_results
