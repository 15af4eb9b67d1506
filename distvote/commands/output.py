"""Writes tables for people and their spreadsheets."""

import sys
from pathlib import Path

import pandas as pd
import xarray as xr

from distvote.errors import InputError
from distvote.runner.status import describe_convergence, stored_convergence

_FORMULA_START = r"^(?=[=+\-@\t\r])"


def write_table(table: pd.DataFrame, output: Path | None) -> None:
    """Write CSV to standard output, or the format that the file's suffix names."""
    suffix = output.suffix.lower() if output else ".csv"
    try:
        if suffix == ".csv":
            _as_text(table).to_csv(output or sys.stdout, index=False, float_format="%.8g")
        elif suffix == ".parquet":
            table.to_parquet(output, index=False)
        else:
            raise InputError(f"Cannot write {output}.", "Use a name that ends in .csv or .parquet.")
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error}.", "Choose another path.") from error


def warn_if_unconverged(results: xr.DataTree) -> None:
    fits = stored_convergence(results.attrs)
    if not all(fit.converged for fit in fits.values()):
        print(*describe_convergence(fits), sep="\n", file=sys.stderr)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each label that a spreadsheet would run as a formula."""
    labels = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    quoted = table.assign(
        **{name: labels[name].str.replace(_FORMULA_START, "'", regex=True) for name in labels}
    )
    return quoted.set_axis(
        table.columns.astype(str).str.replace(_FORMULA_START, "'", regex=True), axis=1
    )
