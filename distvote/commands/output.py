"""Writes tables for people and their spreadsheets."""

import re
import sys
from pathlib import Path

import pandas as pd
import xarray as xr
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell
lazy from openpyxl.utils import get_column_letter

from distvote.errors import InputError
from distvote.runner.status import describe_convergence, stored_convergence

_FORMULA_START = r"^(?=[=+\-@\t\r])"
_MOST_SHEET_ROWS = 2**20 - 1
# What a workbook writes as `_x0001_`: characters that XML forbids, and the start of such a code.
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def write_table(table: pd.DataFrame, output: Path | None) -> None:
    """Write CSV to standard output, or the format that the file's suffix names."""
    suffix = output.suffix.lower() if output else ".csv"
    try:
        if suffix == ".csv":
            _as_text(table).to_csv(output or sys.stdout, index=False, float_format="%.8g")
        elif suffix == ".parquet":
            table.to_parquet(output, index=False)
        elif output and suffix == ".xlsx":
            _write_workbook(table, output)
        else:
            raise InputError(
                f"Cannot write {output}.", "Use a name that ends in .csv, .parquet or .xlsx."
            )
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error}.", "Choose another path.") from error


def warn_if_unconverged(results: xr.DataTree) -> None:
    fits = stored_convergence(results.attrs)
    if not all(fit.converged for fit in fits.values()):
        print(*describe_convergence(fits), sep="\n", file=sys.stderr)


def _write_workbook(table: pd.DataFrame, output: Path) -> None:
    """One sheet, in which every label is a cell of text, whatever it looks like."""
    if len(table) > _MOST_SHEET_ROWS:
        raise InputError(
            f"The table has {len(table):,} rows, and a sheet holds {_MOST_SHEET_ROWS:,}.",
            "Select fewer with --where, or write .csv or .parquet.",
        )

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value))
        text.data_type = "s"
        if value.startswith(("=", "+", "-", "@")):
            text.quotePrefix = True  # So that it stays text when someone edits the cell.
        return text

    with output.open("wb") as file:
        book = Workbook(write_only=True)
        sheet = book.create_sheet("distvote")
        sheet.freeze_panes = "A2"
        for number, name in enumerate(table.columns, 1):
            sheet.column_dimensions[get_column_letter(number)].width = max(12, len(str(name)) + 2)
        sheet.append([cell(str(name)) for name in table.columns])
        for row in table.astype(object).itertuples(index=False):
            sheet.append([cell(value) for value in row])
        book.save(file)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each label that a spreadsheet would run as a formula."""
    labels = table.select_dtypes(exclude=["number", "bool"]).astype("string")
    quoted = table.assign(
        **{name: labels[name].str.replace(_FORMULA_START, "'", regex=True) for name in labels}
    )
    return quoted.set_axis(
        table.columns.astype(str).str.replace(_FORMULA_START, "'", regex=True), axis=1
    )
