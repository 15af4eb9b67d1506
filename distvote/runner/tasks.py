"""What runs on a worker."""

import errno
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from distvote.store.saved import Output, Saved

ATTEMPTS = 3
_FIRST_PAUSE_SECONDS = 0.5
_LASTING_FAULTS = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES}


@cache
def thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 (loads the BLAS that numba calls, so that it is limited too)

    return ThreadpoolController()


def with_retries(action: Callable[[], Any], *_earlier: object) -> None:
    """Try again after a fault of the disk or network. `_earlier` only orders the tasks."""
    # Each task has one core, and the draws must not depend on how BLAS splits a sum.
    thread_pools().limit(limits=1)
    for attempt in range(ATTEMPTS):
        try:
            action()
        except OSError as error:
            if attempt == ATTEMPTS - 1 or error.errno in _LASTING_FAULTS:
                raise
            time.sleep(_FIRST_PAUSE_SECONDS * 4**attempt)
        else:
            return


@dataclass
class UnitTask:
    """Computes a unit and saves it. A retry repeats the saving alone, if that is what failed."""

    name: str
    function: Callable[..., Output]
    arguments: Mapping[str, Any]
    saved: Saved
    _result: tuple[Output, float] | None = None

    def __call__(self) -> None:
        if self._result is None:
            start = time.perf_counter()
            self._result = self.function(**self.arguments), time.perf_counter() - start
        output, seconds = self._result
        self.saved.write(output, {"name": self.name, "seconds": round(seconds, 3)})
        self._result = None
