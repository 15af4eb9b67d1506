"""One run at a time holds a store.

A hold is a numbered file that its holder keeps renewing. To take a lapsed hold, a run creates the
next number exclusively, so two runs that race for it cannot both win.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any, Self

import psutil

from distvote.errors import InputError
from distvote.store.faults import StoreError, io_errors
from distvote.store.folder import Folder

_HOLDS = "work/holds"
RENEW_SECONDS = 5.0
LAPSE_SECONDS = 45.0


def _latest(folder: Folder) -> int:
    return max((int(name) for name in folder.names(_HOLDS) if name.isdigit()), default=0)


def _machine() -> list[Any]:
    """Tells apart machines, and containers, that share a host name."""
    return [socket.gethostname(), round(psutil.boot_time()), *_namespace()]


def _namespace() -> list[str]:
    return [os.readlink(link) for link in ["/proc/self/ns/pid"] if os.path.exists(link)]


def _is_alive(process: int) -> bool:
    try:
        return bool(psutil.Process(process).status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return bool(psutil.pid_exists(process))


def holder(folder: Folder, number: int | None = None) -> str | None:
    """Who holds the store, if anyone."""
    name = f"{_HOLDS}/{_latest(folder) if number is None else number}"
    try:
        hold = folder.read_json(name)
    except FileNotFoundError:
        return None
    except ValueError:  # Created, and not yet written.
        starting = time.time() - folder.modified(name) < LAPSE_SECONDS
        return "a run that is starting" if starting else None
    died_here = hold["machine"] == _machine() and not _is_alive(hold["process"])
    if died_here or time.time() - hold["renewed"] > LAPSE_SECONDS:
        return None
    return f"process {hold['process']} on {hold['machine'][0]}"


class Hold:
    """Holds a store for the length of a `with` block."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._number = 0
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    @property
    def _name(self) -> str:
        return f"{_HOLDS}/{self._number}"

    def _record(self) -> dict[str, Any]:
        return {"machine": _machine(), "process": os.getpid(), "renewed": time.time()}

    def __enter__(self) -> Self:
        self._folder.make(_HOLDS)
        latest = _latest(self._folder)
        other = holder(self._folder, latest)
        if other is None:
            self._number = latest + 1
            try:
                self._folder.create_exclusively(self._name, self._record())
            except FileExistsError:
                other = holder(self._folder) or "another run"
        if other is not None:
            raise InputError(
                f"{self._folder} is held by {other}.",
                "Wait for that run to end. If it was killed, its hold lapses within a minute.",
            )
        self._renewer.start()
        return self

    def _write(self, record: dict[str, Any]) -> None:
        # Object storage would otherwise bring a deleted store back, as this one file.
        if self._folder.exists(self._name):
            self._folder.write_json(self._name, record)

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            with suppress(*io_errors()):  # The run meets the same fault, and reports it.
                self._write(self._record())

    def confirm(self) -> None:
        """Raise unless the store is still there, and still this run's."""
        self.confirm_not_taken()
        if not self._folder.exists(self._name):
            raise StoreError(f"The store {self._folder} has gone.", "Restore it and run again.")

    def confirm_not_taken(self) -> None:
        """Raise if the hold lapsed, as when a laptop sleeps, and another run took it."""
        if _latest(self._folder) > self._number:
            raise StoreError(f"Another run has taken over {self._folder}.", "Let that run finish.")

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(*io_errors()):
            try:
                # The file stays, marked as lapsed, so that numbers go on rising.
                self._write(self._record() | {"renewed": 0})
            except OSError:  # A full disk still lets a file be removed.
                self._folder.remove(self._name)
            for name in self._folder.names(_HOLDS):
                number = name.partition(".")[0]
                if number.isdigit() and int(number) < self._number:
                    self._folder.remove(f"{_HOLDS}/{name}")
