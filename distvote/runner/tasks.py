"""What runs on a worker. Dask may run any task twice, so each is safe to repeat."""

import errno
import socket
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from distvote.runner.allocator import reuse_freed_memory
from distvote.store.faults import StoreError, io_errors, reporting_faults
from distvote.store.folder import Folder
from distvote.store.root import has_root
from distvote.store.saved import Output, Saved

ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.5
_LASTING_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES}


@cache
def thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (loads the BLAS that numba calls, so that it is limited too)

    return ThreadpoolController()


def with_retries[Result](action: Callable[[], Result]) -> Result:
    """Try again after a fault of the disk or network, and raise the last one."""
    for attempt in range(ATTEMPTS - 1):
        try:
            return action()
        except io_errors() as error:
            if getattr(error, "errno", None) in _LASTING_FAULTS:
                raise
            time.sleep(_FIRST_PAUSE_SECONDS * 4**attempt)
    return action()


def in_store[Result](folder: Folder, action: Callable[[], Result]) -> Result:
    """Use a store, with retries. Nothing is written where a store no longer is."""

    def attempt() -> Result:
        if not has_root(folder):
            raise FileNotFoundError(f"it has gone, or a worker on {socket.gethostname()} lacks it")
        return action()

    try:
        with reporting_faults(folder):
            return with_retries(attempt)
    except StoreError as error:
        if not isinstance(error.__cause__, FileNotFoundError):
            raise
        remedy = "Restore it, or choose a store that every worker can reach, and run again."
        raise StoreError(error.fault, remedy) from error


@dataclass(frozen=True)
class UnitTask:
    """Computes a unit and saves it. A retry repeats the saving alone, if that is what failed."""

    name: str
    function: Callable[..., Output]
    arguments: Mapping[str, Any]
    saved: Saved

    def __call__(self) -> None:
        if in_store(self.saved.folder, self.saved.is_finished):
            return
        # Each task has one core, and the draws must not depend on how BLAS splits a sum.
        thread_pools().limit(limits=1)
        reuse_freed_memory()
        start = time.perf_counter()
        output = with_retries(lambda: self.function(**self.arguments))
        marker = {"name": self.name, "seconds": round(time.perf_counter() - start, 3)}
        in_store(self.saved.folder, lambda: self.saved.write(output, marker))
