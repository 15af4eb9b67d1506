import ast
import gc
import inspect
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import xarray as xr

from distvote.store.folder import Folder
from distvote.store.saved import UNITS, Saved


@pytest.fixture
def collector_that_switches_threads():
    """Dask's workers watch the garbage collector, so any allocation can hand over to a thread."""

    def switch(phase, details):
        caller = inspect.currentframe().f_back
        if phase == "start" and caller and caller.f_code is ast.parse.__code__:
            time.sleep(0.001)

    thresholds = gc.get_threshold()
    gc.callbacks.append(switch)
    gc.set_threshold(5, 10**9, 10**9)
    yield
    gc.set_threshold(*thresholds)
    gc.callbacks.remove(switch)


def test_threads_read_one_unit_at_once(tmp_path, collector_that_switches_threads):
    saved = Saved(Folder(str(tmp_path)), "unit")
    saved.folder.make(UNITS)
    written = xr.Dataset({f"v{number}": ("draw", [number, 0.5]) for number in range(10)})
    saved.write({"posterior": written}, {})

    def read(depth):
        # The parser's fault shows only between threads whose stacks differ in depth.
        return read(depth - 1) if depth else saved["posterior"]

    with ThreadPoolExecutor(4) as pool:
        assert all(found.identical(written) for found in pool.map(read, range(8)))
