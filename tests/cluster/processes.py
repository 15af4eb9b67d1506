"""Starts a test's servers on loopback, and ends them."""

import ipaddress
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.helpers import unavailable

REPOSITORY = Path(__file__).parents[2]


def program(name):
    """A server's program: beside this Python, from `.ci/install-servers`, or on the PATH."""
    folders = [Path(sys.executable).parent, REPOSITORY / ".servers/bin", "/usr/sbin"]
    path = os.pathsep.join([*map(str, folders), os.environ["PATH"]])
    return shutil.which(name, path=path) or unavailable(f"{name} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, seconds=240, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(pause)
    return found


def _family(process):
    parent = psutil.Process(process.pid)
    return [parent, *parent.children(recursive=True)]


def kill(process):
    """SIGKILL a process that `Processes` started, with its children."""
    if process.returncode is None:
        for member in _family(process):
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


class Processes:
    """Whatever is started here ends with the `with` block, and its log is shown on a failure."""

    def __init__(self, folder):
        self.folder = folder
        self._logs = {}

    def __enter__(self):
        return self

    def start(self, name, *arguments, env=None, cwd=None):
        log = self.folder / f"{Path(name).name}-{len(self._logs)}.log"
        with log.open("wb") as output:
            process = subprocess.Popen(
                [program(str(name)), *map(str, arguments)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd or self.folder,
                env=os.environ if env is None else env,
            )
        self._logs[process] = log
        return process

    def log(self, process):
        return self._logs[process].read_text(errors="replace")

    def wait_while_running(self, process, condition, **options):
        def check():
            found = condition()
            assert found or process.poll() is None, self.log(process)[-3000:]
            return found

        return wait_until(check, **options)

    def serve(self, port, *command, **options):
        process = self.start(*command, **options)
        self.wait_while_running(process, lambda: is_listening(port))
        return process

    def assert_loopback_only(self):
        for process in self._logs:
            if process.poll() is not None:
                continue
            with suppress(psutil.NoSuchProcess):
                for member in _family(process):
                    for link in member.net_connections("tcp"):
                        address = link.laddr.ip.removeprefix("::ffff:")
                        listens = link.status == psutil.CONN_LISTEN
                        assert not listens or ipaddress.ip_address(address).is_loopback, member

    def __exit__(self, *_):
        try:
            self.assert_loopback_only()
        finally:
            for process, log in reversed(self._logs.items()):
                kill(process)
                print(f"--- {log}\n{self.log(process)[-1500:]}")


class DaskProcesses:
    """A real scheduler, and workers that are separate processes with folders of their own."""

    _LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")

    def __init__(self, processes, *options, protocol="tcp"):
        self._processes = processes
        port = free_port()
        self.address = f"{protocol}://127.0.0.1:{port}"
        line = ["scheduler", *self._LOOPBACK, "--port", port, "--protocol", protocol, *options]
        self.scheduler = processes.serve(port, "dask", *line)

    def add_worker(self, *options, memory=None, **environment):
        """With `memory`, a nanny ends the worker when it nears that limit."""
        limit = ["--memory-limit", memory] if memory else ["--memory-limit", "0", "--no-nanny"]
        return self._processes.start(
            *("dask", "worker", self.address, *self._LOOPBACK, "--nthreads", "1", *limit, *options),
            env=os.environ | {"PYTHONPATH": str(REPOSITORY)} | environment,
            cwd=tempfile.mkdtemp(dir=self._processes.folder),
        )
