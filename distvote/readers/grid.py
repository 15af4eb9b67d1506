"""Finding the table in rows of cells, as a text file or a worksheet holds them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd

from distvote.errors import InputError
from distvote.readers.limits import check_shape
from distvote.readers.spelling import fold, quote

HEADER_WITHIN = 50
"""The header is one of this many first rows."""
_ROWS_PER_BLOCK = 50_000


@dataclass(frozen=True)
class Wanted:
    """The columns that a reader asked for, as folded names."""

    names: frozenset[str]
    every_column: bool = False

    def positions(self, header: Sequence[object]) -> list[int]:
        return [
            position
            for position, name in enumerate(header)
            if str(name).strip() and (self.every_column or fold(name) in self.names)
        ]

    def score(self, row: Sequence[str]) -> tuple[int, int]:
        """How much a row looks like the header: wanted names first, and failing those, width."""
        matches = len(self.names.intersection(map(fold, row)))
        width = sum(bool(cell.strip()) for cell in row)
        return (matches, min(width, 2)) if matches else (0, width)


@dataclass
class Loaded:
    """The wanted columns of a file, under the file's own names, indexed by row number."""

    frame: pd.DataFrame
    header: list[str]
    """Every column of the file, loaded or not."""
    delimiter: str | None = None
    value_labels: dict[str, dict[Any, str]] = field(default_factory=dict)
    skipped: dict[str, int] = field(default_factory=dict)
    """Lines below the header that are not data, by reason."""


def find_header(top: Sequence[Sequence[str]], wanted: Wanted) -> tuple[tuple[int, int], int]:
    """The score and position of the first row that looks most like the header."""
    scores = [wanted.score(row) for row in top] or [(0, 0)]
    return max(scores), scores.index(max(scores))


def read_grid(name: str, rows: Iterable[list[str]], header_at: int, wanted: Wanted) -> Loaded:
    """Read the rows below the header. They are numbered as a spreadsheet would show them."""
    numbered = islice(enumerate(rows, start=1), header_at, None)
    _, header = next(numbered, (0, []))
    positions = wanted.positions(header)
    skipped: dict[str, int] = {}
    data = (
        [number, *[row[position] for position in positions]]
        for number, row in _data_rows(name, numbered, header, skipped)
    )
    blocks, count = [], 0
    # Blocks become Arrow strings as they are read: Python's own take several times the memory.
    while block := list(islice(data, _ROWS_PER_BLOCK)):
        count += len(block)
        check_shape(name, count, len(positions))
        blocks.append(pd.DataFrame(block).set_index(0).astype("string[pyarrow]"))
    frame = pd.concat(blocks) if blocks else pd.DataFrame(columns=positions)
    frame.columns = pd.Index([header[position] for position in positions])
    return Loaded(frame, [cell for cell in header if cell.strip()], skipped=skipped)


def _data_rows(
    name: str, rows: Iterator[tuple[int, list[str]]], header: list[str], skipped: dict[str, int]
) -> Iterator[tuple[int, list[str]]]:
    width = len(header)
    named = sum(bool(cell.strip()) for cell in header)
    # A lone phrase is a footnote only if no data follows it.
    phrases: list[tuple[int, list[str]]] = []
    for number, row in rows:
        if number % _ROWS_PER_BLOCK == 0:
            check_shape(name, number - HEADER_WITHIN, 0)
        if len(row) != width:
            if "".join(row[width:]).strip():
                raise InputError(
                    f"{name}, row {number}: there are {len(row)} values under {width} column "
                    f"names, ending in {quote(row[-1])}.",
                    "Put quotes around any value that holds the delimiter, such as 1,234.",
                )
            row = row[:width] + [""] * (width - len(row))
        if not (width > 1 and row[1].strip()) and not "".join(row[1:]).strip():
            first = "".join(row[:1]).strip()
            if not first:
                continue
            if named > 1 and (" " in first or first[0] in "#*"):
                phrases.append((number, row))
                continue
        if row == header:
            skipped["repeats the header"] = skipped.get("repeats the header", 0) + 1
            continue
        if phrases:
            yield from phrases
            phrases.clear()
        yield number, row
    if phrases:
        skipped["note below the table"] = len(phrases)
