"""The Slurm script, on a real Slurm of one node."""

import getpass
import os
import socket
import subprocess

import pytest

from tests.cluster.jobs import assert_same_results, finished, one_message
from tests.cluster.processes import REPOSITORY, Processes, free_port, program, wait_until
from tests.helpers import unavailable

pytestmark = [pytest.mark.servers, pytest.mark.xdist_group("slurm")]
SCRIPT = REPOSITORY / "jobs/submit_slurm.py"
_CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
KillWait=1
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=8192
PartitionName=work Nodes=ALL Default=YES State=UP
"""


def queued():
    return subprocess.check_output(["squeue", "--noheader", "--format=%i"], text=True).split()


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    program("slurmctld")
    host = socket.gethostname()
    if socket.gethostbyname(host) != "127.0.0.1":
        unavailable("Slurm listens at this machine's name, which is not 127.0.0.1")
    folder = tmp_path_factory.mktemp("slurm")
    ports = {"controller_port": free_port(), "node_port": free_port()}
    (folder / "slurm.conf").write_text(
        _CONFIGURATION.format(
            host=host.split(".")[0], user=getpass.getuser(), folder=folder, **ports
        )
    )
    (folder / "key").touch(mode=0o600)
    (folder / "key").write_bytes(os.urandom(128))
    with pytest.MonkeyPatch.context() as patch, Processes(folder) as processes:
        patch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
        files = {"socket": "munge", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        paths = [f"--{option}={folder / name}" for option, name in files.items()]
        # Forced, because munge wants its socket in a folder that every user can enter.
        munge = processes.start("munged", "--foreground", "--force", *paths)
        processes.wait_while_running(munge, (folder / "munge").exists)
        processes.serve(ports["controller_port"], "slurmctld", "-D")
        processes.serve(ports["node_port"], "slurmd", "-D")
        yield
        if left := queued():
            subprocess.run(["scancel", *left], check=True)
        wait_until(lambda: not queued(), seconds=60)


def test_slurm_gives_the_same_draws_and_replaces_a_cancelled_worker(slurm, small, processes):
    job, expected = small("vote-by-race")
    store = processes.folder / "results.zarr"
    options = ["--store", store, "--workers", 1, "--interface", "lo"]
    environment = os.environ | {"DASK_DISTRIBUTED__DEPLOY__LOST_WORKER_TIMEOUT": "100ms"}
    run = processes.start("python", SCRIPT, job, *options, env=environment)
    processes.wait_while_running(run, lambda: finished(store), pause=0.01)
    processes.assert_loopback_only()
    (first,) = queued()
    subprocess.run(["scancel", "--full", "--signal=KILL", first], check=True)
    assert run.wait(240) == 0, processes.log(run)
    assert_same_results(store, expected)
    logs = [log.read_text() for log in processes.folder.glob("slurm-logs/*.err")]
    assert len(logs) == 2
    assert all("tls://127.0.0.1" in log for log in logs)
    assert not list(processes.folder.glob("slurm-logs/.*")), "keys were left behind"
    wait_until(lambda: not queued(), seconds=60)


def test_what_slurm_refuses_is_one_message(slurm, small, processes):
    options = ["--partition", "nowhere", "--interface", "lo"]
    run = processes.start("python", SCRIPT, small("vote-by-race")[0], *options)
    assert run.wait(240) == 2
    assert "nowhere" in one_message(processes.log(run))
