"""The `daskjob` command, and its manifests on a real API server with the real operator."""

import re
import shutil

import pytest

from distvote.deploy.manifests import Pods, object_name
from distvote.deploy.portable import make_portable
from distvote.errors import InputError
from tests.cluster.jobs import assert_same_results, finished, write_small_job
from tests.helpers import command

NAMES = [
    "house",
    "House",
    "house!",
    "2016",
    "",
    "-",
    "選挙",
    "投票",
    "a" * 300,
    "a" * 301,
    "a-" * 99,
]


def test_any_job_name_gives_a_valid_name_of_its_own():
    names = [object_name(name, contents) for name in NAMES for contents in ("one", "other")]
    assert len(set(names)) == len(names)
    for name in names:
        assert re.fullmatch(r"[a-z][-a-z0-9]{0,61}[a-z0-9]", f"{name}-default-worker-0123456789")


@pytest.mark.parametrize(
    ("store", "assignments", "message"),
    [
        (None, [], "--store must be in object storage"),
        ("results.zarr", [], "--store must be in object storage"),
        ("memory://results", [], r"cannot read .*precincts.csv(.|\n)*--inputs"),
        ("memory://results", ["precincts.path=https://me:hush@127.0.0.1/p.csv"], "password"),
        ("memory://results", ["sampling.drows=4"], "unknown key"),
    ],
)
def test_a_job_that_pods_could_not_run_is_refused(tmp_path, store, assignments, message):
    job = write_small_job("ecological", tmp_path)
    with pytest.raises(InputError, match=message) as refusal:
        make_portable(job, store, None, assignments, refit=False)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize("memory", ["4", "lots", "-1GiB"])
def test_memory_that_no_pod_could_run_in_is_refused(memory):
    with pytest.raises(InputError, match="amount of memory"):
        Pods("distvote:1", None, 2, 1, memory, "4GiB")


@pytest.mark.servers
def test_the_operator_runs_the_manifests_to_the_same_draws(small, minio, processes, tmp_path):
    from tests.cluster.kubernetes import ControlPlane, Node

    control = ControlPlane(processes)
    original, expected = small("vote-by-race")
    folder = shutil.copytree(original.parent, tmp_path / "my files")
    job = (folder / "job.toml").rename(folder / "2016 Élection_with a long, long, long name.toml")
    bucket = minio.bucket()
    store = f"{bucket}/$(HOME) results.zarr"
    options = ["--store", store, "--inputs", f"{bucket}/inputs", "--secret", "s3", "--workers", 2]
    made = command("daskjob", job, "--image", "distvote:test", *options)
    assert made.returncode == 0, made.stderr
    assert not any(value in made.stdout for value in minio.credentials.values())
    shutil.rmtree(folder)

    keys = [f"--from-literal={key}={value}" for key, value in minio.credentials.items()]
    control.kubectl("create", "secret", "generic", "s3", *keys)
    control.kubectl("apply", "--validate=strict", "-f", "-", text=made.stdout)
    node = Node(control, processes)
    processes.wait_while_running(
        control.operator, lambda: node.reconcile() and len(node.started) == 4, pause=0.5
    )
    (service,), (policy,) = control.get("services"), control.get("networkpolicies")
    assert service["spec"]["type"] == "ClusterIP"
    runner = made.stderr.split()[-1]
    processes.wait_while_running(node.started[runner][1], lambda: finished(store), pause=1)
    processes.assert_loopback_only()
    assert node.started[runner][1].wait(240) == 0
    assert_same_results(store, expected)

    for pod, _ in node.started.values():
        (container,) = pod["spec"]["containers"]
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        assert ("envFrom" in container) == (container["name"] != "scheduler")
        labels = pod["metadata"]["labels"].items()
        assert policy["spec"]["podSelector"]["matchLabels"].items() <= labels
        assert policy["spec"]["ingress"] == [
            {"from": [{"podSelector": policy["spec"]["podSelector"]}]}
        ]

    def job_status():
        node.reconcile()
        return control.get("daskjobs")[0]["status"]["jobStatus"]

    processes.wait_while_running(control.operator, lambda: job_status() == "Successful", pause=0.5)
    assert not control.get("daskclusters")
