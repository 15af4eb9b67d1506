"""The one place where numba's options are set, and where compiled kernels are cached."""

import ast
import hashlib
import inspect
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

# Kernels release the GIL because a local cluster's workers are threads. None is parallel, because
# a task has one core.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
_REORDERED = {"reassoc", "contract"}
_IMPORT_ROOT = Path(__file__).parents[2]


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, with exact IEEE arithmetic."""
    return _compile(function)


def vector_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a loop whose sums may be reordered, so that it vectorises.

    Full `fastmath` is never used: it assumes away the infinities and NaNs that samplers reject on.
    """
    return _compile(function, fastmath=_REORDERED)


def lane_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a step of a `vector_kernel`'s loop. Left as a call, it would keep the loop scalar."""
    return _compile(function, fastmath=_REORDERED, forceinline=True)


def _compile[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(**_OPTIONS, **options)(function)
    with suppress(RuntimeError):  # No folder is writable, so each process compiles for itself.
        compiled._cache = _KernelCache(function)
    return cast(Function, compiled)


class _KernelCache(FunctionCache):
    """numba's cache, but stale once any imported kernel changes, and never a cause of failure.

    numba watches a kernel's own file alone, so after an upgrade it would run old callees.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _stamp(Path(inspect.getfile(function)))
        self._cache_file = _SharedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Unpickling a damaged file, or one that names a class since removed, can raise anything.
        try:
            cached = super().load_overload(sig, target_context)
        except Exception:
            cached = None
            with suppress(OSError):
                self.flush()
        if cached is None:
            logging.getLogger("distvote.compiling").info("%r", self)
        return cached

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)


class _SharedFiles(IndexDataCacheFile):
    """Names compiled code by what it is, so that workers can fill one cache at the same time.

    numba numbers its files, and two workers can give one number to code for different processors.
    """

    def save(self, key: Any, data: Any) -> None:
        label = hashlib.sha256(repr((self._source_stamp, key)).encode()).hexdigest()[:12]
        name = self._data_name(int(label, 16))
        self._save_data(name, data)
        self._save_index(self._load_index() | {key: name})


@cache
def _stamp(source: Path) -> bytes:
    """A hash of a file, and of every file of this package that it imports, however indirectly."""
    sources = [source]
    for known in sources:
        sources.extend(path for path in _imported(known) if path not in sources)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).digest()


@cache
def _imported(source: Path) -> list[Path]:
    modules = [
        name
        for node in ast.parse(source.read_bytes()).body
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("distvote.")
        for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
    ]
    paths = (_IMPORT_ROOT / f"{str(name).replace('.', '/')}.py" for name in dict.fromkeys(modules))
    return [path for path in paths if path.is_file()]
