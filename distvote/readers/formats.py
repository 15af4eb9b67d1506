"""One loader for each file format. Each loads the wanted columns and no others, where it can."""

import csv
import io
import os
import tempfile
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
lazy import fsspec
lazy import pyarrow as pa
lazy import pyreadstat
lazy from charset_normalizer import from_bytes
lazy from fsspec.compression import compr
lazy from openpyxl import load_workbook
lazy from pyarrow import dataset, parquet

from distvote.errors import InputError
from distvote.readers import limits
from distvote.readers.grid import HEADER_WITHIN, Loaded, Wanted, find_header, read_grid
lazy from distvote.readers.rds import read_rds

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}


def display_name(source: str) -> str:
    """A path as it is, and a URL without the password or signed query that it may carry."""
    if "://" not in source:
        return os.path.normpath(source)
    scheme, rest = source.split("://", 1)
    host, slash, path = rest.split("?")[0].partition("/")
    return f"{scheme}://{host.rpartition('@')[2]}{slash}{path}"


def load(source: str, wanted: Wanted) -> Loaded:
    """Load a path or URL, in the format that its extension names. Any other is delimited text."""
    name = display_name(source)
    try:
        with _local_copy(source, name) as (path, extension):
            limits.check_size(name, path.stat().st_size)
            return _LOADERS.get(extension, _load_text)(path, name, wanted)
    except InputError, MemoryError:
        raise
    except FileNotFoundError:
        raise InputError(
            f"There is no file {name}.", "Correct the path, which is relative to the job file."
        ) from None
    except Exception as error:  # each format's library has its own errors for a damaged file
        # An error from a server can quote the whole URL, credentials included.
        detail = str(error) if "://" not in source or name == source else ""
        raise InputError(
            f"{name} cannot be read: {' '.join(detail.split())[:200] or type(error).__name__}.",
            "Check that it is a whole file, in the format that its extension names.",
        ) from None


def load_frame(frame: pd.DataFrame, name: str, wanted: Wanted) -> Loaded:
    """Take the wanted columns of a DataFrame. A named index counts as columns."""
    named = [level for level in frame.index.names if level is not None and level not in frame]
    if named:
        frame = frame.reset_index(named)
    header = [str(column) for column in frame.columns]
    positions = wanted.positions(header)
    limits.check_shape(name, len(frame), len(positions))
    chosen = frame.iloc[:, positions].set_axis([header[p] for p in positions], axis="columns")
    return Loaded(chosen.set_axis(pd.RangeIndex(1, len(frame) + 1)), header)


@contextmanager
def _local_copy(source: str, name: str) -> Iterator[tuple[Path, str]]:
    """A plain local file and its extension, downloaded and decompressed if need be."""
    remote = "://" in source
    file_name = PurePosixPath((urlsplit(source).path if remote else source).lower())
    compression = _COMPRESSIONS.get(file_name.suffix)
    with tempfile.TemporaryDirectory(prefix="distvote-") as folder:
        path = Path(source)
        if remote:
            filesystem, remote_path = fsspec.core.url_to_fs(source)
            # A block size of 0 streams, so that the server need not honour ranges.
            options = {"block_size": 0} if source.startswith("http") else {}
            with filesystem.open(remote_path, "rb", **options) as stream:
                path = _spool(stream, Path(folder, "download"), name)
        if compression:
            with _decompressed(path, compression, name) as (stream, member):
                file_name = PurePosixPath(member.lower() or file_name.stem)
                path = _expand(stream, Path(folder), name, file_name.suffix not in _LOADERS)
        yield path, file_name.suffix


@contextmanager
def _decompressed(path: Path, compression: str, name: str) -> Iterator[tuple[IO[bytes], str]]:
    if compression != "zip":
        with path.open("rb") as packed, compr[compression](packed, mode="rb") as stream:
            yield stream, ""
        return
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.namelist() if not m.endswith("/") and "__MACOSX" not in m]
        if len(members) != 1:
            raise InputError(f"{name} holds {len(members)} files.", "Unzip it and name the table.")
        with archive.open(members[0]) as stream:
            yield stream, members[0]


def _expand(stream: IO[bytes], folder: Path, name: str, is_text: bool = False) -> Path:
    """Measured before it is written, so that a file past the limit never fills the disk."""
    while stream.read(2**20):
        limits.check_size(name, stream.tell(), is_text)
    stream.seek(0)
    return _spool(stream, folder / "plain", name)


def _spool(stream: IO[bytes], path: Path, name: str) -> Path:
    with path.open("wb") as copy:
        while block := stream.read(2**20):
            limits.check_size(name, copy.tell() + len(block))
            copy.write(block)
    return path


def _load_text(path: Path, name: str, wanted: Wanted) -> Loaded:
    limits.check_size(name, path.stat().st_size, is_text=True)
    with path.open("rb") as file:
        lines = sum(block.count(b"\n") for block in iter(lambda: file.read(2**20), b""))
    limits.check_shape(name, lines - HEADER_WITHIN, 0)
    text = from_bytes(path.read_bytes(), cp_isolation=_ENCODINGS, threshold=9)
    decoded = text.best()
    if decoded is None:
        raise InputError(f"{name} is not text.", "Save it as CSV in UTF-8, or mend its extension.")
    encoding = "utf_8_sig" if decoded.encoding == "utf_8" else decoded.encoding
    del text, decoded

    with path.open(encoding=encoding, newline="") as file:
        top = file.read(2**17 - 1)  # the csv module's limit on one field
        # The delimiter is the one under which the header's names appear.
        headers = {}
        for delimiter in ",\t;|":
            rows = _split(io.StringIO(top, newline=""), delimiter)
            headers[delimiter] = find_header(list(islice(rows, HEADER_WITHIN)), wanted)
        delimiter = max(headers, key=lambda delimiter: headers[delimiter][0])
        limits.check_shape(name, lines - HEADER_WITHIN, headers[delimiter][0][0])
        file.seek(0)
        loaded = read_grid(
            name, _checked_rows(file, delimiter, name), headers[delimiter][1], wanted
        )
    loaded.delimiter = delimiter
    return loaded


def _split(file: IO[str], delimiter: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _checked_rows(file: IO[str], delimiter: str, name: str) -> Iterator[list[str]]:
    """Strictly, since a quote that is never closed would swallow the rows after it."""
    number = 0
    try:
        for row in _split(file, delimiter, strict=True):
            number += 1
            yield row
    except csv.Error as error:
        raise InputError(
            f"{name}, row {number + 1}: a quotation mark is out of place ({error}).",
            "Close the quote just before the next delimiter, and double any quote inside it.",
        ) from None


def _load_workbook(path: Path, name: str, wanted: Wanted) -> Loaded:
    with zipfile.ZipFile(path) as archive:
        limits.check_size(name, sum(member.file_size for member in archive.infolist()))

    def rows(sheet: Any) -> Iterator[list[str]]:
        sheet.reset_dimensions()  # some programs record a wrong extent
        for row in sheet.iter_rows(values_only=True):
            yield ["" if cell is None else _cell_text(cell) for cell in row]

    with path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # about styles and extensions
        with closing(load_workbook(file, read_only=True, data_only=True)) as book:
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            found = [find_header(list(islice(rows(s), HEADER_WITHIN)), wanted) for s in sheets]
            best = [i for i, (score, _) in enumerate(found) if score == max(found)[0]]
            if len(best) > 1 and max(found)[0][0]:
                titles = " and ".join(repr(sheets[i].title) for i in best[:2])
                raise InputError(
                    f"{name} has the needed columns on several sheets: {titles}.",
                    "Save the sheet that you mean as a file of its own.",
                )
            header_at = found[best[0]][1]
            width = max(
                map(len, islice(rows(sheets[best[0]]), header_at, header_at + 1)), default=0
            )
            # Cells beside the table cannot shift its columns, as they would in a text file.
            return read_grid(
                name, (row[:width] for row in rows(sheets[best[0]])), header_at, wanted
            )


def _cell_text(cell: object) -> str:
    # With a fourth decimal, 1.234 cannot be taken for a thousand and more.
    text = str(cell)
    return text + "0" if isinstance(cell, float) and text[-4:-3] == "." else text


def _load_parquet(path: Path, name: str, wanted: Wanted) -> Loaded:
    with parquet.ParquetFile(path) as file:
        header = file.schema_arrow.names
        columns = [header[position] for position in wanted.positions(header)]
        about = file.metadata
    limits.check_shape(name, about.num_rows, len(columns))
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
    size = sum(c.total_uncompressed_size for c in chunks if c.path_in_schema in columns)
    limits.check_size(name, size)
    # As dictionaries, so that a long label that is repeated takes its memory once.
    table = parquet.read_table(path, columns=columns, read_dictionary=columns)
    return _from_arrow(table, header)


def _load_feather(path: Path, name: str, wanted: Wanted) -> Loaded:
    file = dataset.dataset(path, format="feather")
    header = file.schema.names
    columns = [header[position] for position in wanted.positions(header)]
    limits.check_shape(name, file.count_rows(), len(columns))
    batches, size = [], 0
    for batch in file.to_batches(columns=columns, batch_readahead=0, use_threads=False):
        batches.append(batch)
        limits.check_size(name, size := size + batch.nbytes)
    schema = pa.schema(map(file.schema.field, columns))
    return _from_arrow(pa.Table.from_batches(batches, schema), header)


def _from_arrow(table: Any, header: list[str]) -> Loaded:
    frame = table.to_pandas(ignore_metadata=True)
    return Loaded(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), header)


def _readstat_loader(function: str) -> Callable[[Path, str, Wanted], Loaded]:
    def load_labelled(path: Path, name: str, wanted: Wanted) -> Loaded:
        read = getattr(pyreadstat, function)
        _, about = read(str(path), metadataonly=True)
        header = about.column_names
        columns = [header[position] for position in wanted.positions(header)]
        limits.check_shape(name, about.number_rows or 0, len(columns))
        frame, about = read(str(path), usecols=columns or header[:1], row_limit=limits.MAX_ROWS + 1)
        limits.check_shape(name, len(frame), len(columns))
        for column in frame:
            if about.readstat_variable_types[column] == "float":
                frame[column] = frame[column].astype(np.float32)  # Stata's default type
        frame.index = pd.RangeIndex(1, len(frame) + 1)
        return Loaded(frame, header, value_labels=about.variable_value_labels)

    return load_labelled


def _load_rds(path: Path, name: str, wanted: Wanted) -> Loaded:
    with path.open("rb") as file:
        start = file.read(2)
    # R compresses inside the format, and the library would expand it with no limit.
    compression = {b"\x1f\x8b": "gzip", b"BZ": "bz2", b"\xfd7": "xz"}.get(start)
    with tempfile.TemporaryDirectory(prefix="distvote-") as folder:
        if compression:
            with _decompressed(path, compression, name) as (stream, _):
                path = _expand(stream, Path(folder), name)
        return read_rds(path, name, wanted)


def _refuse_format(path: Path, name: str, wanted: Wanted) -> Loaded:
    raise InputError(
        f"{name} is in a format that distvote does not read.",
        "Save it as .csv, .xlsx, .parquet, .feather, .dta, .sav or .rds.",
    )


_LOADERS: dict[str, Callable[[Path, str, Wanted], Loaded]] = {
    ".parquet": _load_parquet,
    ".pq": _load_parquet,
    ".feather": _load_feather,
    ".arrow": _load_feather,
    ".dta": _readstat_loader("read_dta"),
    ".sav": _readstat_loader("read_sav"),
    ".zsav": _readstat_loader("read_sav"),
    ".rds": _load_rds,
    ".xlsx": _load_workbook,
    ".xlsm": _load_workbook,
    **dict.fromkeys([".xls", ".ods", ".numbers", ".rdata", ".rda", ".json"], _refuse_format),
}
