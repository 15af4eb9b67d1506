"""The Kubernetes objects of one job: its file, a network policy and a DaskJob."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from dask.utils import parse_bytes

from distvote.deploy.portable import PortableJob
from distvote.errors import InputError
from distvote.runner.cluster import WORKER_ENVIRONMENT
from distvote.runner.fingerprint import digest

Manifest = dict[str, Any]

# Names have at most 63 characters. The operator adds `-default-worker-` and 10 more, and we add 9.
_LONGEST_STEM = 28
_PORT, _PORT_NAME = 8786, "tcp-comm"  # The operator's.
_USER = 57439  # The image's.
_SCHEDULER_BYTES = 2 * 2**30
_FEWEST_BYTES = 512 * 2**20
_LISTENING = ["--host", "$(POD_IP)", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
# The scheduler's pod may wait for a node, or for its image, long after the others have started.
_PATIENCE = {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "600s"}


@dataclass(frozen=True)
class Pods:
    image: str
    secret: str | None
    workers: int
    cores: int
    memory: str
    runner_memory: str

    def __post_init__(self) -> None:
        _bytes(self.memory)
        _bytes(self.runner_memory)
        if not re.fullmatch(r"\S+", self.image):
            raise InputError(f"{self.image!r} is not an image.", "Write REGISTRY/NAME:TAG.")
        if self.secret is not None and not re.fullmatch(r"[a-z0-9][a-z0-9.-]{0,252}", self.secret):
            raise InputError(
                "--secret is not the name of a Secret.",
                "Give the name alone: lower-case letters, digits, dots and hyphens.",
            )


def manifests(job: PortableJob, pods: Pods) -> list[Manifest]:
    """The same job and options give the same name, so applying them twice starts one run."""
    name = object_name(job.name, digest([job, pods]))
    own = {"dask.org/cluster-name": name}
    # Whoever reaches a Dask scheduler or worker can run code on it.
    policy = {
        "podSelector": {"matchLabels": own},
        "policyTypes": ["Ingress"],
        "ingress": [{"from": [{"podSelector": {"matchLabels": dict(own)}}]}],
    }
    service = {
        "type": "ClusterIP",
        "selector": {**own, "dask.org/component": "scheduler"},
        "ports": [{"name": _PORT_NAME, "port": _PORT, "targetPort": _PORT_NAME}],
    }
    cluster = {
        "scheduler": {"spec": _scheduler(pods), "service": service},
        "worker": {"replicas": pods.workers, "spec": _worker(pods)},
    }
    dask_job = {"job": {"spec": _runner(name, job, pods)}, "cluster": {"spec": cluster}}
    return [
        _object("v1", "ConfigMap", name, data={"job.toml": job.text}),
        _object("networking.k8s.io/v1", "NetworkPolicy", name, spec=policy),
        _object("kubernetes.dask.org/v1", "DaskJob", name, spec=dask_job),
    ]


def object_name(job_name: str, contents: str) -> str:
    """A name that is valid for a Service, and for everything that the operator derives from it.

    >>> object_name("2016 Élection_(final)", "")[:-9]
    'job-2016-election-final'
    """
    plain = unicodedata.normalize("NFKD", job_name).encode("ascii", "ignore").decode()
    stem = "-".join(re.findall(r"[a-z0-9]+", plain.lower()))
    stem = stem if stem[:1].isalpha() else f"job-{stem}"
    return f"{stem[:_LONGEST_STEM].rstrip('-')}-{digest([job_name, contents])[:8]}"


def _object(api: str, kind: str, name: str, **content: Any) -> Manifest:
    metadata = {"name": name, "labels": {"app.kubernetes.io/name": "distvote"}}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **content}


def _scheduler(pods: Pods) -> Manifest:
    command = ["dask", "scheduler", *_LISTENING, "--port", str(_PORT)]
    pod = _pod("scheduler", pods.image, command, 1, _SCHEDULER_BYTES, {}, secret=None)
    pod["containers"][0]["ports"] = [{"name": _PORT_NAME, "containerPort": _PORT}]
    return pod


def _worker(pods: Pods) -> Manifest:
    memory = _bytes(pods.memory)
    command = ["dask", "worker", "$(DASK_SCHEDULER_ADDRESS)", *_LISTENING]
    command += ["--name", "$(DASK_WORKER_NAME)", "--nthreads", str(pods.cores)]
    command += ["--memory-limit", str(memory)]
    environment = _PATIENCE | WORKER_ENVIRONMENT
    return _pod("worker", pods.image, command, pods.cores, memory, environment, pods.secret)


def _runner(name: str, job: PortableJob, pods: Pods) -> Manifest:
    command = ["distvote", "run", "/job/job.toml", "--scheduler", "$(DASK_SCHEDULER_ADDRESS)"]
    # Kubernetes would expand $(NAME) in the user's text.
    command += [option.replace("$", "$$") for option in job.options]
    pod = _pod("runner", pods.image, command, 1, _bytes(pods.runner_memory), _PATIENCE, pods.secret)
    pod["containers"][0]["volumeMounts"] = [{"name": "job", "mountPath": "/job", "readOnly": True}]
    # Bad input would fail again at every restart, while the workers stood idle.
    return pod | {
        "restartPolicy": "Never",
        "volumes": [{"name": "job", "configMap": {"name": name}}],
    }


def _pod(
    role: str,
    image: str,
    command: Sequence[str],
    cores: int,
    memory: int,
    environment: Mapping[str, str],
    secret: str | None,
) -> Manifest:
    """A pod that meets the `restricted` Pod Security Standard."""
    resources = {"cpu": str(cores), "memory": f"{memory // 2**20}Mi"}
    container = {
        "name": role,
        "image": image,
        # Not `command`, which would skip the entry point that puts CmdStan on the path.
        "args": list(command),
        "env": [
            {"name": "POD_IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
            *({"name": name, "value": value} for name, value in environment.items()),
        ],
        "envFrom": [{"secretRef": {"name": secret}}] if secret else [],
        "resources": {"requests": resources, "limits": dict(resources)},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    return {
        "automountServiceAccountToken": False,
        # Dask would read the variables of a Service named `dask-...` as its own settings.
        "enableServiceLinks": False,
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": _USER,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "containers": [container],
    }


def _bytes(memory: str) -> int:
    try:
        size = parse_bytes(memory)
    except ValueError, OverflowError:
        size = 0
    if size < _FEWEST_BYTES:
        raise InputError(
            f"{memory!r} is not an amount of memory of 512MiB or more.", "Write it as in 4GiB."
        )
    return size
