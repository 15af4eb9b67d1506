"""Units that tell on the worker that runs them."""

import os
import signal

import threadpoolctl
import xarray as xr


def count_threads():
    threads = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    return {"found": xr.Dataset(attrs={"threads": sorted(threads)})}


def die():
    os.kill(os.getpid(), signal.SIGKILL)
