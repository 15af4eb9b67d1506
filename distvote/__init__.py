"""District-level election analysis on Dask, xarray and Zarr."""

from distvote.errors import ConvergenceError, DistvoteError, InputError, RunError

# Lazy, so that `distvote --help` does not wait for xarray.
lazy from distvote.api import check, compare, export, open, run, status
lazy from distvote.inference.summary import summarize
lazy from distvote.readers.mit import read_mit_returns
lazy from distvote.reports import report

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
