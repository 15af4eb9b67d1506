import functools
import http.server
import threading

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from rdata.conversion import convert_python_to_r_data, convert_python_to_r_object
from rdata.conversion.to_r import build_r_list, build_r_object
from rdata.parser import RObjectType
from rdata.unparser import unparse_file

from distvote.errors import InputError
from distvote.readers.table import read_table
from tests.readers.samples import FORMATS, save

CLEAN = pd.DataFrame(
    {
        "place": ["Doña Ana", "Luna, south", "Otero"],
        "unused": [1, 2, 3],
        "votes": [1234, 56, 1200000],
        "share": [0.545, np.nan, 0.07],
    }
)


def assert_clean(source):
    table = read_table(source, ["place", "votes", "share"])
    assert len(table.columns) == 3
    assert table.text("place").tolist() == CLEAN.place.tolist()
    assert table.counts("votes").tolist() == CLEAN.votes.tolist()
    np.testing.assert_array_equal(table.shares("share", blank_ok=True), CLEAN.share)
    return table


@pytest.fixture
def text_file(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize("extension", FORMATS)
def test_every_format_gives_the_same_table(tmp_path, extension):
    assert_clean(save(CLEAN, tmp_path, extension))


@pytest.mark.parametrize("extension", [e for e in FORMATS if e not in ("csv", "tsv")])
def test_a_file_that_is_cut_short_is_an_input_error(tmp_path, extension):
    path = save(CLEAN, tmp_path, extension)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=f"table.{extension} cannot be read"):
        read_table(path, ["votes"])


def test_a_dataframe_gives_the_same_table_and_is_not_changed():
    frame = CLEAN.convert_dtypes().astype({"share": "Float32"}).set_index("place")
    before = frame.copy()
    assert_clean(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_a_url_gives_the_same_table_and_its_query_is_never_shown(tmp_path):
    save(CLEAN, tmp_path, "csv.gz")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        try:
            assert assert_clean(f"{address}/table.csv.gz?key=secret").name.endswith(".gz")
            with pytest.raises(InputError, match=r"other\.csv") as error:
                read_table(f"{address}/other.csv?key=secret")
        finally:
            server.shutdown()
    assert "secret" not in str(error.value)


COMMAS = 'place,votes,share\nDoña Ana,1234,0.545\n"Luna, south",56,\nOtero,1200000,0.07\n'
SPELLINGS = {
    "decimal commas": "place;votes;share\nDoña Ana;1.234;0,545\n"
    "Luna, south;56;\nOtero;1.200.000;0,07",
    "thousands": COMMAS.replace("1234", '"1,234"').replace("1200000", '"1,200,000"'),
    "spaced thousands": COMMAS.replace("1234", "1\u00a0234").replace("1200000", "1.2E+06"),
    "percent signs": COMMAS.replace("0.545", "54.5%").replace("0.07", "7 %"),
    "mark and CRLF": "\ufeff" + COMMAS.replace("\n", "\r\n"),
    "CR": COMMAS.replace("\n", "\r"),
    "title": "Votes, by place; 2016\n\n" + COMMAS,
    "title that is a column's name": "Votes,,\n" + COMMAS,
    "empty rows": COMMAS.replace("\n", "\n,,\n\n"),
    "footnote": COMMAS + "\nSource: Secretary of State\n",
    "header again": COMMAS.replace("Otero", "place,votes,share\nOtero"),
    "case and spaces": COMMAS.replace("place,votes", " Place , VOTES").replace("Otero", " Otero "),
    "NA": COMMAS.replace("56,", "56,NA"),
    "last blank omitted": COMMAS.replace("56,", "56"),
    "trailing commas": COMMAS.replace("\n", ",,\n"),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_file_as_a_spreadsheet_saves_it(text_file, name):
    assert assert_clean(text_file(SPELLINGS[name])).rows.used == 3


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_the_encodings_of_windows(text_file, encoding):
    assert_clean(text_file(COMMAS, encoding))


@pytest.mark.parametrize("number", ["1,234", "1.234"])
def test_a_mark_that_could_be_either_is_refused(text_file, number):
    table = read_table(text_file(f"place;votes\na;56\nb;{number}\n"), ["place", "votes"])
    with pytest.raises(InputError, match=f"row 3, column 'votes': '{number}' could have a decimal"):
        table.counts("votes")


@pytest.mark.parametrize("number", ["1.234", "2.000"])
def test_a_count_with_three_decimals_is_refused_and_a_weight_is_not(text_file, number):
    table = read_table(text_file(f"place,votes\na,56\nb,{number}\n"), ["votes"])
    assert table.numbers("votes").tolist() == [56, float(number)]
    with pytest.raises(InputError, match=r"row 3.*could have a decimal"):
        table.counts("votes")


def test_round_thousands_keep_their_zeros(text_file):
    table = read_table(text_file("share;votes\n0,5;2.000\n"), ["share", "votes"])
    assert table.counts("votes").tolist() == [2000]


def test_another_column_settles_the_mark(text_file):
    table = read_table(text_file("share;votes\n0,5;1,234\n"), ["share", "votes"])
    assert table.counts("votes").tolist() == [1.234]


def test_a_workbook_is_searched_for_its_table(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the data"])
    sheet = book.create_sheet("Returns")
    for row in [["2016"], [], ["votes", "weight"], [5, 1.234], [7, 2.5, "checked"]]:
        sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    weights = read_table(tmp_path / "book.xlsx", ["votes", "weight"]).numbers("weight")
    assert weights.to_dict() == {4: 1.234, 5: 2.5}
    book.copy_worksheet(sheet)
    book.save(tmp_path / "book.xlsx")
    with pytest.raises(InputError, match="several sheets"):
        read_table(tmp_path / "book.xlsx", ["votes"])


def test_labelled_numbers_are_text_or_numbers_as_asked(tmp_path):
    frame = pd.DataFrame({"party": [1, -1, 0], "year": [1, 1, 2]})
    labels = {"party": {1: "Democrat", -1: "Republican"}, "year": {1: "2016", 2: "2018"}}
    pyreadstat.write_dta(frame, str(tmp_path / "a.dta"), variable_value_labels=labels)
    table = read_table(tmp_path / "a.dta", ["party", "year"])
    assert table.text("party").tolist() == ["Democrat", "Republican", "0"]
    assert table.integers("party").tolist() == [1, -1, 0]
    assert table.integers("year").tolist() == [2016, 2016, 2018]


def test_stata_floats_are_the_decimals_that_were_typed(tmp_path):
    pd.DataFrame({"share": np.float32([0.59])}).to_stata(tmp_path / "a.dta", write_index=False)
    assert read_table(tmp_path / "a.dta", ["share"]).shares("share").tolist() == [0.59]


def test_the_value_labels_of_haven_are_applied(tmp_path):
    def r_vector(kind, values, **attributes):
        pairs = [(convert_symbol(name), value) for name, value in attributes.items()]
        vector = build_r_object(kind, value=values, attributes=build_r_list(pairs))
        vector.info.object = "class" in attributes
        return vector

    def convert_symbol(name):
        return build_r_object(RObjectType.SYM, value=convert_python_to_r_object(name).value[0])

    def texts(*values):
        return convert_python_to_r_object(np.array(values))

    labels = r_vector(RObjectType.INT, np.int32([1, 2]), names=texts("Yes", "No"))
    classes = {"class": texts("haven_labelled", "vctrs_vctr", "integer")}
    data = convert_python_to_r_data(pd.DataFrame({"hispanic": [2, 1, 2]}))
    data.object.value[0] = r_vector(RObjectType.INT, np.int32([2, 1, 2]), labels=labels, **classes)
    unparse_file(tmp_path / "a.rds", data)
    answers = read_table(tmp_path / "a.rds", ["hispanic"]).text("hispanic")
    assert answers.tolist() == ["No", "Yes", "No"]


@pytest.mark.parametrize("label", ["TOTAL", "Grand Total", "Totals:", "Wake County total", "Zed"])
def test_a_total_is_never_counted_twice(label):
    frame = pd.DataFrame({"place": ["a", label, "b", "Totalton"], "votes": [1, 7, 2, 4]})
    table = read_table(frame, ["place", "votes"])
    table.leave_out_totals(["place"], ["votes"])
    assert table.counts("votes").tolist() == [1, 2, 4]
    assert (table.rows.read, table.rows.left_out) == (4, {"total of other rows": 1})


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        ("-5", "'-5' is negative"),
        ("inf", "'inf' is not a number"),
        ("1e999", "'1e999' is not a finite number"),
        ("", "a blank is not a number"),
        ("(X)", r"'\(X\)' is not a number"),
        ("12%", "'12%' is a percentage"),
        ("-666666666", "'-666666666' is the Census Bureau's code"),
        ("-999999999", "'-999999999' is the Census Bureau's code"),
    ],
)
def test_an_impossible_count_names_its_cell(text_file, value, fault):
    table = read_table(text_file(f"A title\nplace,Votes\na,1\n\nb,{value}\n"), ["place", "votes"])
    with pytest.raises(InputError, match=f"table.csv, row 5, column 'Votes': {fault}"):
        table.counts("votes")


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "is empty"),
        ("place,votes\n", "has no rows"),
        ("place,vote\na,1\n", "no column 'votes'.*\nDid you mean 'vote'"),
        ("place,votes\na,1,234\n", "row 2: there are 3 values under 2"),
        ('place,votes\n"a,1\nb,2\n', "row 2: a quotation mark"),
        ("place,votes,Votes\na,1,2\n", "2 different columns called 'votes'"),
    ],
)
def test_a_broken_table_is_refused(text_file, text, fault):
    with pytest.raises(InputError, match=fault):
        read_table(text_file(text), ["place", "votes"]).counts("votes")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"no file .*absent\.csv"):
        read_table(tmp_path / "absent.csv")


def test_percentages_without_signs_only_where_allowed_and_throughout():
    table = read_table(
        pd.DataFrame({"whole": [54.5, 0, 100], "stray": [0.5, 54.5, 1]}), every_column=True
    )
    assert table.shares("whole", bare_percentages=True).tolist() == [0.545, 0, 1]
    with pytest.raises(InputError, match=r"'54\.5' is not a proportion"):
        table.shares("whole")
    with pytest.raises(InputError, match=r"'54\.5' is not a proportion"):
        table.shares("stray", bare_percentages=True)
