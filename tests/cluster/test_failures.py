"""Each failure ends in one message, loses no finished unit, and a rerun completes the job."""

import signal
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

import distvote
from tests.cluster.jobs import (
    assert_rerun_completes,
    assert_same_results,
    finished,
    markers,
    one_message,
    results,
    write_small_job,
)
from tests.cluster.processes import DaskProcesses, kill
from tests.helpers import command, unavailable

pytestmark = pytest.mark.servers


@contextmanager
def paused_mid_run(processes, job, store, *options):
    """A run that stands still, with a few units done, for the length of the block."""
    run = processes.start("distvote", "run", job, "--store", store, *(options or ["--workers", 1]))
    processes.wait_while_running(run, lambda: len(finished(store)) >= 2, pause=0.01)
    run.send_signal(signal.SIGSTOP)
    yield run
    run.send_signal(signal.SIGCONT)
    run.wait(240)


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk]).returncode:
        unavailable("a small disk cannot be mounted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("room", [0.3, 0.8], ids=["while sampling", "while publishing"])
def test_a_full_disk(small, small_disk, room):
    job, expected = small("vote-by-race")
    needed = sum(path.stat().st_blocks * 512 for path in job.parent.glob("reference.zarr/**/*"))
    ballast, store = small_disk / "ballast", small_disk / "results.zarr"
    ballast.write_bytes(bytes(32 * 2**20 - int(room * needed)))
    run = command("run", job, "--store", store, "--workers", 1)
    assert run.returncode == 1
    assert f"{store}: No space left on device" in one_message(run.stderr)
    ballast.unlink()
    assert_rerun_completes(job, store, expected)


def test_a_folder_that_goes_away(small, processes, tmp_path):
    job, expected = small("vote-by-race")
    store = tmp_path / "results.zarr"
    with paused_mid_run(processes, job, store) as run:
        away = store.rename(tmp_path / "away")
    assert run.returncode == 1
    assert str(store) in one_message(processes.log(run))
    assert not store.exists()
    away.rename(store)
    assert_rerun_completes(job, store, expected)


def test_an_s3_server_that_goes_away(small, processes, minio):
    job, expected = small("ecological")
    store = f"{minio.bucket()}/results.zarr"
    with paused_mid_run(processes, job, store) as run:
        minio.kill()
    with pytest.raises(distvote.RunError, match="Cannot use the store"):
        distvote.status(store)
    minio.start()
    assert run.returncode == 1
    assert f"Cannot use the store {store}" in one_message(processes.log(run))
    assert_rerun_completes(job, store, expected)


@pytest.mark.parametrize("request_to_end", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "TERM"])
def test_an_interruption(small, processes, tmp_path, request_to_end):
    # A shell's background jobs ignore Ctrl-C, and would pass that on to the run.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    job, expected = small("ecological")
    store = tmp_path / "results.zarr"
    with paused_mid_run(processes, job, store) as run:
        run.send_signal(request_to_end)
    assert run.returncode == 130
    after_progress = processes.log(run).rpartition("Fitting districts")[2].splitlines()[1:]
    assert after_progress == ["Interrupted. Finished units are kept; run again to go on."]
    assert_rerun_completes(job, store, expected)


def test_a_second_run(small, processes, tmp_path):
    job, expected = small("ecological")
    store = tmp_path / "results.zarr"
    with paused_mid_run(processes, job, store) as first:
        second = command("run", job, "--store", store)
        assert f"running in process {first.pid}" in str(distvote.status(store))
    assert second.returncode == 2
    assert f"held by process {first.pid}" in one_message(second.stderr)
    assert first.returncode == 0
    assert_same_results(store, expected)


def test_a_scheduler_that_dies(small, processes, tmp_path):
    job, expected = small("ecological")
    store, cluster = tmp_path / "results.zarr", DaskProcesses(processes)
    worker = cluster.add_worker()
    with paused_mid_run(processes, job, store, "--scheduler", cluster.address) as run:
        kill(cluster.scheduler)
        kill(worker)
    assert run.returncode == 1
    assert "scheduler has gone" in one_message(processes.log(run))
    assert_rerun_completes(job, store, expected)


@pytest.mark.long
def test_new_targets_recalibrate_and_a_new_seed_takes_refit(tmp_path):
    job, store = write_small_job("vote-by-race", tmp_path), tmp_path / "results.zarr"
    options = {"store": store, "workers": 1, "progress": False}
    distvote.run(job, **options)
    first, before = markers(store), results(store)
    chunks = {path: path.stat().st_mtime_ns for path in store.glob("[!wz]*/**/*")}
    distvote.run(job, **options)
    assert markers(store) == first
    assert {path: path.stat().st_mtime_ns for path in chunks} == chunks

    targets = pd.read_csv(tmp_path / "targets.csv")
    targets.loc[targets["race"] == "Black", "rep_share"] += 0.02
    targets.to_csv(tmp_path / "targets.csv", index=False)
    distvote.run(job, **options)
    again = {name for (name, _), _ in markers(store).items() - first.items()}
    assert "calibration of chain 0 from draw 0" in again
    assert not any("round" in name or "population" in name for name in again)
    assert any("round" in name for name, _ in first)
    after = results(store)
    assert after["posterior"].identical(before["posterior"])
    moved = (after["estimates"] - before["estimates"])["share"].sel(calibration="two-way")
    assert 0.01 < moved.sel(race="Black").mean() < 0.03
    distvote.run(job, **options | {"store": tmp_path / "fresh.zarr"})
    assert_same_results(tmp_path / "fresh.zarr", after)

    refused = command("run", job, "--store", store, "--set", "seed=2")
    assert refused.returncode == 2
    assert "seed was 1 and is 2" in one_message(refused.stderr)
    assert_same_results(store, after)
    distvote.run(job, overrides={"seed": 2}, refit=True, **options)
    assert not results(store)["posterior"].identical(before["posterior"])
