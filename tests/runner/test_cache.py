"""The compilation cache, in a copy of the package's kernels that a test may change."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import distvote

CALLEE = """
from distvote.kernels.accelerate import kernel

@kernel
def inner(x):
    return x + {step}
"""
CALLER = """
from distvote.kernels.accelerate import kernel
from distvote.kernels.callee import inner

@kernel
def outer(x):
    return 2 * inner(x)
"""
WORKER = """
from concurrent.futures import ThreadPoolExecutor
from distvote.kernels.caller import outer

(result,) = set(ThreadPoolExecutor(4).map(outer, [1] * 8))
print(result, sum(outer.stats.cache_misses.values()))
"""


@pytest.fixture
def kernels(tmp_path):
    folder = tmp_path / "distvote" / "kernels"
    folder.mkdir(parents=True)
    (folder.parent / "__init__.py").touch()
    shutil.copy(Path(distvote.__file__).parent / "kernels" / "accelerate.py", folder)
    (folder / "callee.py").write_text(CALLEE.format(step=1))
    (folder / "caller.py").write_text(CALLER)
    return folder


def result_and_compilations(kernels, prelude="", **environment):
    """Of one process that runs eight tasks on four threads."""
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"} | environment
    line = [sys.executable, "-B", "-c", prelude + WORKER]
    printed = subprocess.check_output(line, cwd=kernels.parents[1], env=environment, text=True)
    return tuple(map(int, printed.split()))


def test_a_cache_is_used_until_a_callee_in_another_file_changes(kernels):
    assert result_and_compilations(kernels) == (4, 1)
    assert result_and_compilations(kernels) == (4, 0)
    (kernels / "callee.py").write_text(CALLEE.format(step=2))
    assert result_and_compilations(kernels) == (6, 1)


def test_a_damaged_cache_is_replaced(kernels):
    result_and_compilations(kernels)
    for index in kernels.rglob("*.nbi"):
        index.write_bytes(b"")
    assert result_and_compilations(kernels) == (4, 1)
    assert result_and_compilations(kernels) == (4, 0)


def test_with_nowhere_to_write_a_worker_compiles_once(kernels):
    # Permissions do not bind root, but nobody can make a folder inside a file.
    blocked = kernels / "__pycache__"
    blocked.touch()
    assert result_and_compilations(kernels, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == (
        4,
        1,
    )


def test_a_cache_with_no_room_costs_one_compilation(kernels):
    no_room = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    assert result_and_compilations(kernels, no_room) == (4, 1)
    assert not list(kernels.rglob("*.nbc"))


def test_workers_that_fill_a_cache_at_once_never_share_a_file(kernels):
    """A worker that saw no index, as when another has yet to write it, compiles another type."""
    result_and_compilations(kernels)
    first = {path: path.read_bytes() for path in kernels.rglob("*.nbc")}
    for index in kernels.rglob("*.nbi"):
        index.unlink()
    result_and_compilations(
        kernels, "from distvote.kernels.caller import outer; outer(0.5); exit()"
    )
    assert len(list(kernels.rglob("*.nbc"))) == 2 * len(first)
    assert {path: path.read_bytes() for path in first} == first
