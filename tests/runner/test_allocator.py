import os
import platform
import subprocess
import sys

import pytest

COUNTS_PAGE_FAULTS = """
import resource
import numpy as np
from distvote.runner.allocator import reuse_freed_memory

def faults():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    for _ in range(200):
        np.ones(200_000)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

print(faults())
reuse_freed_memory()
print(faults())
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the setting is glibc's")
def test_under_dasks_setting_temporary_arrays_stop_taking_fresh_pages():
    environment = os.environ | {"MALLOC_TRIM_THRESHOLD_": "65536"}
    printed = subprocess.check_output([sys.executable, "-c", COUNTS_PAGE_FAULTS], env=environment)
    before, after = map(int, printed.split())
    assert after < before / 20
