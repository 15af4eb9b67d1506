"""A real Kubernetes control plane and Dask operator, with local processes in place of a node."""

import base64
import json
import os
import random
import re
import secrets
import subprocess
from importlib.metadata import distribution

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.cluster.processes import REPOSITORY, free_port, kill, program

NAMESPACE = "elections"
_CRDS = "dask_kubernetes/operator/deployment/helm/dask-kubernetes-operator/crds"


class ControlPlane:
    """etcd, the API server, the controllers that turn Deployments into pods, and the operator."""

    def __init__(self, processes):
        self._processes = processes
        folder = processes.folder
        self._config = folder / "kubeconfig"
        self._start_api_server(folder, self._start_etcd())
        self.kubectl("create", "-f", distribution("dask-kubernetes").locate_file(_CRDS))
        self.kubectl("create", "namespace", NAMESPACE)
        self.kubectl(
            "label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted"
        )
        self.kubectl("wait", "--for=condition=Established", "crd", "--all", "--timeout=120s")
        processes.start(
            "kube-controller-manager",
            f"--kubeconfig={self._config}",
            "--controllers=deployment,replicaset,serviceaccount,garbagecollector",
            "--leader-elect=false",
            "--secure-port=0",
        )
        processes.wait_while_running(self._server, lambda: self.get("serviceaccounts"), pause=0.3)
        self.operator = processes.start(
            *("kopf", "run", "-m", "dask_kubernetes.operator.controller"),
            *("--standalone", "--namespace", NAMESPACE),
            env=os.environ | {"KUBECONFIG": str(self._config)},
        )

    def _start_etcd(self):
        port, peers = free_port(), f"http://127.0.0.1:{free_port()}"
        clients = f"http://127.0.0.1:{port}"
        self._processes.serve(
            port,
            "etcd",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        )
        return clients

    def _start_api_server(self, folder, etcd):
        port, token = free_port(), secrets.token_hex()
        (folder / "tokens").write_text(f"{token},tester,1,system:masters\n")
        key = rsa.generate_private_key(65537, 2048).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (folder / "accounts.key").write_bytes(key)
        self._server = self._processes.serve(
            port,
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={port}",
            "--cert-dir=certificates",
            "--token-auth-file=tokens",
            "--authorization-mode=RBAC",
            "--service-cluster-ip-range=10.0.0.0/24",
            f"--service-account-issuer=https://127.0.0.1:{port}",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
        )
        authority = folder / "certificates/apiserver.crt"
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(authority)}
        context = {"cluster": "test", "user": "test", "namespace": NAMESPACE}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": context}],
            "current-context": "test",
        }
        self._config.write_text(json.dumps(config))
        self._processes.wait_while_running(
            self._server, lambda: self.kubectl("get", "--raw=/readyz", check=False), pause=0.3
        )

    def kubectl(self, *arguments, text=None, check=True):
        line = [program("kubectl"), f"--kubeconfig={self._config}"]
        line += [f"--cache-dir={self._processes.folder / 'kubectl'}", *arguments]
        done = subprocess.run(line, input=text, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def get(self, kind):
        return json.loads(self.kubectl("get", kind, "--output=json"))["items"]


class Node:
    """Does a kubelet's part: runs each pod's command, with the pod's environment and no other.

    Pods get loopback addresses. Service names and mount paths are replaced in their arguments.
    """

    def __init__(self, control, processes):
        self._control, self._processes = control, processes
        self._network = f"127.{random.SystemRandom().randrange(1, 255)}.0"
        self.started = {}
        self._numbers = {}
        self._ended = set()

    def reconcile(self):
        pods = {pod["metadata"]["name"]: pod for pod in self._control.get("pods")}
        for name, (_, process) in self.started.items():
            if name not in pods:
                kill(process)
            elif process.poll() is not None and name not in self._ended:
                self._ended.add(name)
                self._report(name, "Failed" if process.returncode else "Succeeded")
        addresses = self._services(pods) if pods.keys() - self.started.keys() else {}
        for name, pod in pods.items():
            if name not in self.started and addresses:
                self.started[name] = pod, self._start(pod, addresses)
                self._report(name, "Running")
        return pods

    def _address(self, pod):
        number = self._numbers.setdefault(pod["metadata"]["name"], len(self._numbers) + 1)
        return f"{self._network}.{number}"

    def _services(self, pods):
        """The address of the pod that each Service selects, by the Service's name and port."""
        return {
            f"{service['metadata']['name']}.{NAMESPACE}.svc.cluster.local:{port['port']}": (
                f"{self._address(pod)}:{target['containerPort']}"
            )
            for service in self._control.get("services")
            for port in service["spec"]["ports"]
            for pod in pods.values()
            if service["spec"]["selector"].items() <= pod["metadata"]["labels"].items()
            for target in pod["spec"]["containers"][0]["ports"]
            if target["name"] == port["targetPort"]
        }

    def _named(self, kind, name):
        return json.loads(self._control.kubectl("get", kind, name, "--output=json"))["data"]

    def _start(self, pod, addresses):
        (container,) = pod["spec"]["containers"]
        home = self._processes.folder / pod["metadata"]["name"]
        home.mkdir()
        # What the image would give, and what keeps an S3 client from looking anywhere else.
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": str(REPOSITORY), "HOME": str(home)}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"
        # A setting that picks BLAS routines stands for the node's processor.
        environment |= {k: v for k, v in os.environ.items() if k.startswith("OPENBLAS_")}
        for source in container.get("envFrom", []):
            secret = self._named("secret", source["secretRef"]["name"])
            environment |= {key: base64.b64decode(value).decode() for key, value in secret.items()}
        for variable in container["env"]:
            if "value" not in variable:
                assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "status.podIP"
            value = variable.get("value", self._address(pod))
            for name, address in addresses.items():
                value = value.replace(name, address)
            environment[variable["name"]] = value
        arguments = [
            re.sub(r"\$(?:\$|\((\w+)\))", lambda m: environment[m[1]] if m[1] else "$", argument)
            for argument in container["args"]
        ]
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        for mount in container.get("volumeMounts", []):
            files = self._named("configmap", volumes[mount["name"]]["configMap"]["name"])
            for name, text in files.items():
                (home / name).write_text(text)
            arguments = [re.sub(f"^{mount['mountPath']}/", f"{home}/", a) for a in arguments]
        return self._processes.start(*arguments, env=environment, cwd=home)

    def _report(self, name, phase):
        status = json.dumps({"status": {"phase": phase}})
        self._control.kubectl("patch", "pod", name, "--subresource=status", "--patch", status)
