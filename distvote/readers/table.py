"""The one table reader: columns by name, values on request, and errors that name the cell."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from distvote.errors import InputError
from distvote.readers.counts import RowCounts
from distvote.readers.formats import display_name, load, load_frame
from distvote.readers.grid import Loaded, Wanted
from distvote.readers.numbers import DecimalMark, from_percent, marks_shown, parse_number
from distvote.readers.spelling import as_text, fold, listing, quote

_CENSUS_SENTINELS = [-111111111.0 * digit for digit in (2, 3, 5, 6, 8, 9)]
_LARGEST_COUNT = 1e12
_TOTAL = re.compile(
    r"(.* )?(sub ?)?totals?:?|totals?\b.*|sum|all (districts|precincts|counties|states)"
    r"|united states|national|nationwide"
)
TRUTH = dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0) | dict.fromkeys(
    ["0", "false", "f", "no", "n"], 0.0
)


def read_table(
    source: str | os.PathLike[str] | pd.DataFrame,
    columns: Iterable[str] = (),
    optional: Iterable[str] = (),
    *,
    every_column: bool = False,
    key: str = "the table",
) -> Table:
    """Read the `columns` of a file, URL or DataFrame, and those of `optional` that it has.

    Names match whatever their case and spacing. `every_column` loads the rest too, for tables
    whose columns are not known beforehand. `key` is the job key, which names a DataFrame.

    >>> frame = pd.DataFrame({"County": ["Ada", "Total"], " Votes": ["1,234.0", "1,234.0"]})
    >>> table = read_table(frame, ["county", "votes"])
    >>> table.leave_out_totals(["county"])
    >>> table.counts("votes").tolist(), table.rows.left_out
    ([1234.0], {'total of other rows': 1})
    """
    columns = list(columns)
    wanted = Wanted(frozenset(map(fold, [*columns, *optional])), every_column)
    if isinstance(source, pd.DataFrame):
        name = f"the DataFrame given as {key}"
        table = Table(name, load_frame(source, name, wanted))
    else:
        table = Table(display_name(os.fspath(source)), load(os.fspath(source), wanted))
    if not table.header:
        raise InputError(f"{table.name} is empty.", "Give a table with a row of column names.")
    for column in columns:
        table.require(column)
    if not len(table):
        raise InputError(f"{table.name} has no rows.", "Give a table with data below its header.")
    return table


class Table:
    """The rows of an input that are still in use.

    Every method that parses a column returns a Series indexed by row number, over the rows in
    use at that moment. So leave rows out first, or trim an earlier Series with `.loc[table.index]`.
    """

    def __init__(self, name: str, loaded: Loaded) -> None:
        self.name = name
        self.header = loaded.header
        """Every column of the file, loaded or not."""
        read = len(loaded.frame) + sum(loaded.skipped.values())
        self.rows = RowCounts(name, read, dict(loaded.skipped))
        self._frame = loaded.frame
        self._delimiter = loaded.delimiter
        self._value_labels = loaded.value_labels
        self._positions: dict[str, list[int]] = {}
        for position, column in enumerate(loaded.frame.columns):
            self._positions.setdefault(fold(column), []).append(position)

    def __len__(self) -> int:
        return len(self._frame)

    def __contains__(self, column: str) -> bool:
        return fold(column) in self._positions

    @property
    def index(self) -> pd.Index:
        """The numbers of the rows in use."""
        return self._frame.index

    @property
    def columns(self) -> list[str]:
        """The loaded columns, as the file spells them."""
        return [self._frame.columns[positions[0]] for positions in self._positions.values()]

    def find(self, *names: str) -> str | None:
        """The first of these names that is a loaded column."""
        return next((name for name in names if name in self), None)

    def require(self, *names: str, remedy: str = "Rename the column, or correct the job.") -> str:
        """The first of these names that is a loaded column. It is an error if none is."""
        found = self.find(*names)
        if found is not None:
            return found
        spelled = {fold(column): column for column in self.header}
        near = get_close_matches(fold(names[0]), spelled, n=1, cutoff=0.7)
        raise InputError(
            f"{self.name} has no column {' or '.join(map(quote, names[:4]))}. "
            f"Its columns are {listing(self.header, 20)}.",
            f"Did you mean {quote(spelled[near[0]])}? {remedy}" if near else remedy,
        )

    # Rows

    def leave_out(self, rows: pd.Series | np.ndarray, reason: str) -> None:
        """Stop using the rows that are True, and count them under `reason`."""
        mask = self._mask(rows)
        if mask.any():
            self.rows.left_out[reason] = self.rows.left_out.get(reason, 0) + int(mask.sum())
            self._frame = self._frame[~mask]

    def count_adjusted(self, rows: pd.Series | np.ndarray, rule: str) -> None:
        """Count the rows that are True as kept, but changed by `rule`."""
        if count := int(self._mask(rows).sum()):
            self.rows.adjusted[rule] = self.rows.adjusted.get(rule, 0) + count

    def leave_out_totals(self, labels: Iterable[str] = (), counts: Sequence[str] = ()) -> None:
        """Leave out rows that sum other rows.

        Those say so in one of the `labels` columns ("TOTAL", "Wake County total") or, whatever
        they are called, equal the sum of three or more other rows in all the `counts` columns.
        """
        for column in labels:
            named = self.parse(column, lambda text: _TOTAL.fullmatch(fold(text)), blank_ok=True)
            self.leave_out(named.notna(), "total of other rows")
        if counts and len(self) > 3:
            values = np.column_stack([self.numbers(c, blank_ok=True).fillna(0) for c in counts])
            sums = np.isclose(2 * values, values.sum(axis=0), rtol=1e-6).all(axis=1)
            if values.any(axis=1).sum() > 3:
                self.leave_out(sums, "total of other rows")

    def refuse(self, rows: pd.Series | np.ndarray, column: str, fault: str, remedy: str) -> None:
        """If any row is True, raise an error on the first. `fault` continues "<value> ..."."""
        mask = self._mask(rows)
        if mask.any():
            others = int(mask.sum()) - 1
            more = f" ({others:,} more {'rows' if others > 1 else 'row'} too)" if others else ""
            self.fail(self.index[mask.argmax()], column, fault + more, remedy)

    def fail(self, row: int, column: str, fault: str, remedy: str) -> NoReturn:
        """Raise an error that names this cell and its value. `fault` continues "<value> ..."."""
        cells = self._cells(column)
        value = self.text(column).loc[row]
        raise InputError(
            f"{self.name}, row {row}, column {quote(cells.name)}: "
            f"{'a blank' if pd.isna(value) else quote(value)} {fault}.",
            remedy,
        )

    # Values

    def text(self, column: str) -> pd.Series:
        """Tidy text, with Stata, SPSS and R value labels applied. Blanks are missing."""
        codes, texts = self._distinct(column)
        return self._expand(codes, texts)

    def parse(
        self,
        column: str,
        parser: Callable[[str], Any],
        *,
        blank_ok: bool = False,
    ) -> pd.Series:
        """Call `parser` once for each distinct text. Its InputError is given the cell's place."""
        codes, texts = self._distinct(column)
        values = []
        for code, text in enumerate(texts):
            try:
                values.append(None if text is None else parser(text))
            except InputError as error:
                self.refuse(codes == code, column, error.fault, error.remedy)
        if not blank_ok:
            blank = np.array([text is None for text in texts], dtype=bool)[codes]
            self.refuse(blank, column, "is not allowed here", "Fill it in, or remove the row.")
        return self._expand(codes, values)

    def labels(
        self,
        column: str,
        known: Mapping[str, Any],
        *,
        blank_ok: bool = False,
        remedy: str = "Correct the label.",
    ) -> pd.Series:
        """What `known` maps each label to, whatever its case and spacing."""
        folded = {fold(label): value for label, value in known.items()}

        def look_up(text: str) -> Any:
            if fold(text) not in folded:
                raise InputError(f"is none of {listing(known)}", remedy)
            return folded[fold(text)]

        return self.parse(column, look_up, blank_ok=blank_ok)

    def flags(self, column: str, *, blank_ok: bool = False) -> pd.Series:
        """1.0 or 0.0 from 1/0, TRUE/FALSE or yes/no. Blanks are NaN."""
        remedy = "Write 1 or 0."
        return self.labels(column, TRUTH, blank_ok=blank_ok, remedy=remedy).astype(float)

    def numbers(self, column: str, *, blank_ok: bool = False) -> pd.Series:
        """Finite floats. Blanks are NaN, and `54.5%` is 0.545."""
        return self._numbers(column, blank_ok, is_count=False)

    def _numbers(self, column: str, blank_ok: bool, is_count: bool) -> pd.Series:
        cells = self._cells(column)
        if cells.dtype.kind in "iuf" and cells.name not in self._value_labels:
            if cells.dtype.itemsize == 4 and cells.dtype.kind == "f":
                cells = cells.astype(str).astype(float)  # 0.59, and not 0.5899999737739563
            values = pd.Series(cells.to_numpy(float, na_value=np.nan), self.index)
        else:
            values = self._numbers_from_text(column, is_count)
        self.refuse(np.isinf(values), column, "is not a finite number", "Correct the value.")
        self.refuse(
            values.isin(_CENSUS_SENTINELS),
            column,
            "is the Census Bureau's code for an estimate that is not available",
            "Put a number in its place, from the five-year ACS for example.",
        )
        if not blank_ok:
            self.refuse(values.isna(), column, "is not a number", "Fill it in; write 0 for none.")
        return values + 0.0  # no negative zero

    def integers(self, column: str) -> pd.Series:
        """Whole numbers, with no blanks."""
        values = self.numbers(column)
        wrong = (values != values.round()) | (values.abs() > _LARGEST_COUNT)
        self.refuse(wrong, column, "is not a whole number", "Correct the value.")
        return values.astype(np.int64)

    def counts(self, column: str, *, blank_ok: bool = False) -> pd.Series:
        """Numbers of people or votes: not negative, but possibly fractional."""
        values = self._numbers(column, blank_ok, is_count=True)
        self.refuse(values < 0, column, "is negative", "Give a count of 0 or more.")
        self.refuse(values > _LARGEST_COUNT, column, "is too large", "Correct the count.")
        self.refuse(self._has_percent_sign(column), column, "is a percentage", "Give a count.")
        return values

    def shares(
        self, column: str, *, blank_ok: bool = False, bare_percentages: bool = False
    ) -> pd.Series:
        """Proportions from 0 to 1. A value with a % sign is a percentage.

        With `bare_percentages`, so is a whole column without signs, if its values other than 0
        are all above 1 (a stray one in fifty may be lower).
        """
        values = self.numbers(column, blank_ok=blank_ok)
        bare = ~self._has_percent_sign(column) & (values > 0)
        if bare_percentages and bare.any() and (values[bare] > 1).mean() >= 0.98:
            values = values.mask(bare, values[bare].map(from_percent))
            self.count_adjusted(bare, f"{column} read as a percentage")
        self.refuse(
            (values < 0) | (values > 1),
            column,
            "is not a proportion from 0 to 1",
            "Write 54.5 per cent as 0.545 or as 54.5%.",
        )
        return values

    def _numbers_from_text(self, column: str, is_count: bool) -> pd.Series:
        codes, texts = self._distinct(column, for_numbers=True)
        mark = self._decimal_mark(texts, is_count)
        if mark is None:
            self.refuse(
                np.array([bool(t and parse_number(t) != parse_number(t, ",")) for t in texts])[
                    codes
                ],
                column,
                "could have a decimal mark or a thousands separator",
                "Save the numbers with no thousands separator, and any decimals to two places.",
            )
        values = [np.nan if text is None else parse_number(text, mark or ".") for text in texts]
        wrong = np.array([value is None for value in values], dtype=bool)
        self.refuse(wrong[codes], column, "is not a number", "Correct the value.")
        return pd.Series(np.array(values, dtype=float)[codes], self.index)

    def _decimal_mark(self, texts: list[str | None], is_count: bool) -> DecimalMark | None:
        """The mark that a column shows, or else its file does. None if it could be either."""
        marked = [text for text in texts if text and ("." in text or "," in text)]
        shown = marks_shown(marked)
        if shown or not marked:
            return "," if shown == {","} else "."  # With both, a decimal comma is then refused.
        # A weight of 1.234 is ordinary. A count of 1.234 is not.
        if any("," in text for text in marked):
            if self._delimiter == ",":
                return "."
        elif self._delimiter in (",", None) and not is_count:
            return "."
        others = {text for name in self.columns for text in self._distinct(name, True)[1] if text}
        shown = marks_shown(list(others))
        return shown.pop() if len(shown) == 1 else None

    def _has_percent_sign(self, column: str) -> np.ndarray:
        if self._cells(column).dtype.kind in "iuf":
            return np.zeros(len(self), dtype=bool)
        return self._cells(column).astype("string").str.contains("%").fillna(False).to_numpy(bool)

    def _cells(self, column: str) -> pd.Series:
        first, *others = self._positions[fold(self.require(column))]
        cells = self._frame.iloc[:, first]
        if any(not cells.equals(self._frame.iloc[:, other]) for other in others):
            raise InputError(
                f"{self.name} has {len(others) + 1} different columns called {quote(cells.name)}.",
                "Rename or remove all but one.",
            )
        return cells

    def _distinct(
        self, column: str, for_numbers: bool = False
    ) -> tuple[np.ndarray, list[str | None]]:
        """Each row's position among the column's distinct values, and those values as text."""
        cells = self._cells(column)
        try:
            codes, values = pd.factorize(cells, use_na_sentinel=False)
        except TypeError, NotImplementedError:  # cells that hold lists
            codes, values = pd.factorize(cells.map(str), use_na_sentinel=False)
        labels = self._value_labels.get(cells.name, {})
        if for_numbers:
            # A label such as "2016" is the number meant. One such as "Democrat" only names it.
            labels = {c: label for c, label in labels.items() if parse_number(label) is not None}
        return codes, [as_text(labels.get(value, value), for_numbers) for value in values.tolist()]

    def _expand(self, codes: np.ndarray, values: list[Any]) -> pd.Series:
        distinct = np.fromiter(values, dtype=object, count=len(values))
        return pd.Series(distinct[codes], self.index, dtype=object)

    def _mask(self, rows: pd.Series | np.ndarray) -> np.ndarray:
        if isinstance(rows, pd.Series):
            rows = rows.reindex(self.index, fill_value=False)
        return np.asarray(rows, dtype=bool)
