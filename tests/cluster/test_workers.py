"""What a run asks of workers that it did not start."""

import shutil
import signal

import pandas as pd
import pytest
from distributed import Security

import distvote
from benchmarks.scaling import write_house
from distvote.jobs.kind import KIND_NAMES
from distvote.runner import dispatch
from distvote.runner.execute import execute
from distvote.runner.plan import Outcome, Plan, Unit
from distvote.store.folder import Folder
from tests.cluster.jobs import assert_same_results, finished
from tests.cluster.processes import REPOSITORY, DaskProcesses
from tests.cluster.units import count_threads, die

pytestmark = pytest.mark.servers


def run_unit(function, inputs, store, cluster):
    saved = []

    def steps(compute):
        saved.extend(compute([Unit("probe", function, inputs)], "Probing"))
        return Outcome([], {})

    attributes = {"kind": "probe", "job": {}, "digests": {}}
    execute(
        Plan([], steps), Folder(store), attributes, scheduler=cluster.address, show_progress=False
    )
    return saved[0]["found"].attrs


def test_a_unit_has_one_thread_whatever_the_workers_settings(processes, tmp_path):
    cluster = DaskProcesses(processes)
    cluster.add_worker(OPENBLAS_NUM_THREADS="2", OMP_NUM_THREADS="2", MKL_NUM_THREADS="2")
    assert run_unit(count_threads, {}, tmp_path / "store", cluster) == {"threads": [1]}


def test_a_unit_that_kills_its_workers_is_tried_a_few_times_and_named(
    processes, tmp_path, monkeypatch
):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    monkeypatch.setattr(dispatch, "SUBMISSIONS", 2)
    cluster = DaskProcesses(processes)
    workers = [cluster.add_worker() for _ in range(2)]
    with pytest.raises(distvote.RunError, match="probe: every worker that took it died"):
        run_unit(die, {}, tmp_path / "store", cluster)
    assert [worker.wait(60) for worker in workers] == [-signal.SIGKILL] * 2


def test_a_worker_with_other_code_is_refused(small, processes, tmp_path):
    other = tmp_path / "other"
    for folder in ("distvote", "stan", "storage/schema"):
        shutil.copytree(REPOSITORY / folder, other / folder, ignore=shutil.ignore_patterns("*.nb?"))
    with (other / "distvote/inference/rounds.py").open("a") as source:
        source.write("MAX_ROUNDS = 7\n")
    cluster = DaskProcesses(processes)
    cluster.add_worker(PYTHONPATH=str(other))
    store = tmp_path / "results.zarr"
    with pytest.raises(distvote.RunError, match=r"A worker on .* has distvote \S+, and this is"):
        distvote.run(small("ecological")[0], store=store, scheduler=cluster.address, progress=False)
    assert not finished(store)


def test_the_script_for_a_running_scheduler_speaks_tls(small, processes, tmp_path):
    job, expected = small("ecological")
    keys = Security.temporary()
    (tmp_path / "cert").write_text(keys.tls_client_cert)
    (tmp_path / "key").write_text(keys.tls_client_key)
    tls = ["--tls-ca-file", tmp_path / "cert", "--tls-cert", tmp_path / "cert"]
    tls += ["--tls-key", tmp_path / "key"]
    found_at = ["--scheduler-file", tmp_path / "scheduler.json"]
    cluster = DaskProcesses(processes, *tls, *found_at, protocol="tls")
    cluster.add_worker(*tls)
    processes.wait_while_running(cluster.scheduler, found_at[1].exists)
    run = processes.start("python", REPOSITORY / "jobs/submit_dask.py", job, *tls, *found_at)
    assert run.wait(240) == 0, processes.log(run)
    assert_same_results(tmp_path / "job.zarr", expected)


@pytest.mark.long
@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_worker_with_a_cold_cache_gives_the_same_draws(kind, small, processes, tmp_path):
    job, expected = small(kind)
    cluster = DaskProcesses(processes)
    cluster.add_worker(NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    distvote.run(job, store=tmp_path / "results.zarr", scheduler=cluster.address, progress=False)
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert_same_results(tmp_path / "results.zarr", expected)


@pytest.mark.long
def test_ten_times_the_house_fits_on_two_workers_of_2_gib(processes, tmp_path):
    job, cluster = write_house(tmp_path / "inputs", times=10), DaskProcesses(processes)
    workers = [cluster.add_worker(memory="2GiB") for _ in range(2)]
    store, draws = tmp_path / "results.zarr", {"sampling.draws": 500}
    found = distvote.run(job, store=store, scheduler=cluster.address, overrides=draws)
    share = found["estimates"]["share"]
    assert [share.sizes[dim] for dim in ("chain", "draw", "district")] == [4, 500, 4350]
    assert not any("Restarting" in processes.log(worker) for worker in workers)
    truth = pd.read_csv(job.with_name("truth.csv"), index_col=["district", "race"])["truth"]
    means = share.sel(calibration="two-way").mean(["chain", "draw"]).to_series()
    national = truth.groupby("race").transform("mean")
    assert (means - truth).abs().mean() < (national - truth).abs().mean()
