"""The draws do not depend on the number of workers, nor on which processes die."""

import os
import random
import signal
import tempfile
import time
from pathlib import Path

import pytest

import distvote
from distvote.jobs.kind import KIND_NAMES
from distvote.store.folder import Folder
from distvote.store.hold import holder
from tests.cluster.jobs import assert_same_results, finished, results, write_small_job
from tests.cluster.processes import DaskProcesses, kill

pytestmark = pytest.mark.servers
_VICTIMS = (["worker"], ["coordinator", "worker"], ["coordinator"], ["worker"], ["coordinator"])


def public_files(folder):
    """Files of results, staged or published. They come and go while they are counted."""
    walk = os.walk(folder)
    return sum(len(files) for path, _, files in walk if Path(path).name not in ("units", "holds"))


def assert_same_draws_despite_kills(job, expected, processes, kills):
    cluster = DaskProcesses(processes)
    workers = [cluster.add_worker() for _ in range(2)]
    calm = processes.folder / "two workers.zarr"
    distvote.run(job, store=calm, scheduler=cluster.address, progress=False)
    assert_same_results(calm, expected)
    units, files = len(finished(calm)), public_files(calm)

    def start(store):
        return processes.start(
            "distvote", "run", job, "--store", store, "--scheduler", cluster.address
        )

    def replace_a_worker():
        kill(workers.pop(0))
        # The other stands still meanwhile, or it would finish a small job before the next kill.
        workers[0].send_signal(signal.SIGSTOP)
        workers.append(new := cluster.add_worker())
        processes.wait_while_running(new, lambda: "Registered to" in processes.log(new))
        workers[0].send_signal(signal.SIGCONT)

    def progress(store):
        return 0.75 * len(finished(store)) / units + 0.25 * public_files(store) / files

    # One moment in each equal stretch of the work, so that every stage is hit on any machine.
    rng = random.Random(kills)
    moments = [(index + rng.random()) / kills for index in range(kills)]
    struck = 0
    while struck < kills:
        store = Path(tempfile.mkdtemp(dir=processes.folder))
        coordinator, kept = start(store), set()
        while struck < kills and coordinator.poll() is None:
            if progress(store) < moments[struck] or not holds(coordinator, store):
                time.sleep(0.02)
                continue
            time.sleep(rng.uniform(0, 0.1))
            if coordinator.poll() is not None:
                break
            kept |= finished(store)
            victims = _VICTIMS[struck % len(_VICTIMS)]
            if "coordinator" in victims:
                kill(coordinator)
                if results(store):  # Plain xarray sees all of the results, or none.
                    assert_same_results(store, expected)
                coordinator = start(store)
            if "worker" in victims:
                replace_a_worker()
            struck += 1
            assert kept <= finished(store)
        assert coordinator.wait(900) == 0, processes.log(coordinator)
        assert_same_results(store, expected)
        if struck < kills:  # The run ended first. Aim a little earlier, in a new store.
            moments[struck:] = [0.95 * moment for moment in moments[struck:]]


def holds(coordinator, store):
    return (holder(Folder(store)) or "").startswith(f"process {coordinator.pid} ")


def test_one_worker_two_workers_and_a_few_kills_agree(small, processes):
    assert_same_draws_despite_kills(*small("vote-by-race"), processes, kills=3)


@pytest.mark.long
@pytest.mark.parametrize("kind", KIND_NAMES)
def test_one_worker_two_workers_and_twenty_kills_agree(kind, processes, tmp_path):
    # Only `vote-by-race` saves its chains between rounds, which take the default sampling.
    job = write_small_job(kind, tmp_path, **({"sampling": ""} if kind == "vote-by-race" else {}))
    distvote.run(job, store=tmp_path / "one worker.zarr", workers=1, progress=False)
    assert_same_draws_despite_kills(job, results(tmp_path / "one worker.zarr"), processes, kills=20)
