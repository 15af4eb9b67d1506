"""Exported tables, read back."""

import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

import distvote
from distvote.commands.output import write_table
from distvote.jobs.kind import KIND_NAMES, load_kind
from tests.helpers import command
from tests.report.pages import FORMULA, FROZEN, MARKUP

pytestmark = pytest.mark.xdist_group("reports")
LABELS = [MARKUP, FORMULA, "+1", "-1", "@SUM(A1)", "{=1+1}", "#N/A", "007", "a\x07b", "_x0041_"]


def test_labels_are_cells_of_text(tmp_path):
    table = pd.DataFrame({FORMULA: LABELS, "kind": pd.Categorical(LABELS), "mean": -0.5})
    write_table(table, path := tmp_path / "table.xlsx")
    heading, *rows = openpyxl.load_workbook(path).active.rows
    assert (heading[0].value, heading[0].data_type) == (FORMULA, "s")
    for label, (plain, category, mean) in zip(LABELS, rows, strict=True):
        assert [(unescape(c.value), c.data_type) for c in (plain, category)] == [(label, "s")] * 2
        assert (mean.value, mean.data_type) == (-0.5, "n")
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_a_jobs_labels_stay_text_in_every_format(odd_stores, kind, tmp_path):
    table = distvote.export(odd_stores[kind])
    for suffix, read in {
        "xlsx": pd.read_excel,
        "parquet": pd.read_parquet,
        "csv": pd.read_csv,
    }.items():
        write_table(table, path := tmp_path / f"table.{suffix}")
        formula = f"'{FORMULA}" if suffix == "csv" else FORMULA
        assert {MARKUP, formula} < set(read(path)["district"])


@pytest.mark.parametrize("kind", KIND_NAMES)
def test_every_table_survives_a_workbook(kind, tmp_path):
    results = distvote.open(FROZEN[kind])
    for name in load_kind(kind).tables:
        table = distvote.export(results, name)
        write_table(table, path := tmp_path / f"{name}.xlsx")
        read = pd.read_excel(path)
        assert read.isna().equals(table.isna().reset_index(drop=True))
        numbers = table.select_dtypes(["number", "bool"])
        np.testing.assert_allclose(read[numbers.columns].astype(float), numbers.astype(float), 1e-7)


def test_export_writes_a_workbook(tmp_path):
    done = command("export", FROZEN["vote-by-race"], "--by", "race", "-o", tmp_path / "a.XLSX")
    assert done.returncode == 0, done.stderr
    assert list(pd.read_excel(tmp_path / "a.XLSX")["race"]) == [
        "White",
        "Black",
        "Hispanic",
        "Other",
    ]


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(distvote.InputError, match="1,048,576 rows"):
        write_table(pd.DataFrame({"mean": np.zeros(2**20)}), tmp_path / "long.xlsx")
    with pytest.raises(distvote.InputError, match="Cannot write"):
        write_table(pd.DataFrame({"mean": [0]}), tmp_path / "no" / "folder.xlsx")
    assert not list(tmp_path.iterdir())
