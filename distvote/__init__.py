"""District-level election analysis on Dask, xarray and Zarr."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from distvote.errors import ConvergenceError, DistvoteError, InputError, RunError

if TYPE_CHECKING:
    from distvote.api import check, compare, export, open, run, status
    from distvote.inference.summary import summarize
    from distvote.readers.mit import read_mit_returns
    from distvote.reports import report

__all__ = [
    "ConvergenceError",
    "DistvoteError",
    "InputError",
    "RunError",
    "check",
    "compare",
    "export",
    "open",
    "read_mit_returns",
    "report",
    "run",
    "status",
    "summarize",
]

# Imported on first use, so that `distvote --help` does not wait for xarray.
_HOMES = {
    **dict.fromkeys(["check", "compare", "export", "open", "run", "status"], "distvote.api"),
    "read_mit_returns": "distvote.readers.mit",
    "report": "distvote.reports",
    "summarize": "distvote.inference.summary",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'distvote' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
