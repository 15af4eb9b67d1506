"""Lets a worker process reuse the memory of its temporary arrays."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From <malloc.h>.
_LARGEST_REUSED_BYTES = 32 * 2**20


def reuse_freed_memory() -> None:
    """Restore the thresholds that glibc would reach by itself.

    Dask starts workers with a trim threshold, which also stops glibc from adapting its own. Every
    array past 128 KiB then comes fresh from the system, and a sampler runs at half its speed.
    """
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _LARGEST_REUSED_BYTES)
