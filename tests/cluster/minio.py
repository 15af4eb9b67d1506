"""A real MinIO server, with dummy credentials."""

import os
import uuid

import fsspec
import pytest
import requests

from tests.cluster.processes import Processes, free_port, kill, program, wait_until


class Minio:
    def __init__(self, processes):
        self._processes = processes
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.credentials = {
            "AWS_ACCESS_KEY_ID": "dummy-user",
            "AWS_SECRET_ACCESS_KEY": "dummy-password",
            "AWS_ENDPOINT_URL": self.url,
            "AWS_DEFAULT_REGION": "us-east-1",
        }

    def start(self):
        settings = {
            "MINIO_ROOT_USER": self.credentials["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": self.credentials["AWS_SECRET_ACCESS_KEY"],
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "HOME": str(self._processes.folder),
        }
        line = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{self._port}", "data"]
        self._server = self._processes.serve(self._port, *line, env=os.environ | settings)
        wait_until(lambda: requests.get(f"{self.url}/minio/health/cluster", timeout=30).ok)

    def kill(self):
        kill(self._server)

    def bucket(self):
        name = uuid.uuid4().hex
        fsspec.filesystem("s3", use_listings_cache=False).mkdir(name)
        return f"s3://{name}"


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    program("minio")
    with (
        Processes(tmp_path_factory.mktemp("minio")) as processes,
        pytest.MonkeyPatch.context() as m,
    ):
        server = Minio(processes)
        # The user's own settings could lead to a real service.
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            m.delenv(name)
        sealed = {
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_MAX_ATTEMPTS": "1",
        }
        for name, value in (server.credentials | sealed).items():
            m.setenv(name, value)
        server.start()
        yield server
