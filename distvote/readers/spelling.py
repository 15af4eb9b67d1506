"""When two pieces of text mean the same label."""

import re
import unicodedata
from collections.abc import Iterable

import pandas as pd

_BLANKS = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "<na>", ".", "__na__"})
_DASHES = str.maketrans(dict.fromkeys("‐‑‒–—−", "-") | {"’": "'", "\ufeff": None, "\u200b": None})
_WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


def as_text(value: object, keep_zeros: bool = False) -> str | None:
    """A cell as tidy text, or None if it is blank. 6.0 is "6", whatever type it was saved as.

    Numbers are read with `keep_zeros`, since 6.000 may be six thousand.
    """
    if value is None or value is pd.NA or value is pd.NaT:
        return None
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    text = " ".join(unicodedata.normalize("NFC", str(value)).translate(_DASHES).split())
    if text.casefold() in _BLANKS:
        return None
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole and not keep_zeros else text


def fold(text: object) -> str:
    """The form in which names and labels are compared: no case, and one kind of word break.

    >>> fold(" Post-Grad ") == fold("post_grad")
    True
    """
    tidy = (as_text(text) or str(text).strip()).casefold()
    # A leading hyphen is a sign: -1 and 1 are different answers.
    return tidy[:1] + re.sub(r"[\s_-]+", " ", tidy[1:])


def listing(labels: Iterable[object], most: int = 12) -> str:
    """Some labels, quoted, for a message."""
    labels = list(labels)
    shown = ", ".join(quote(label) for label in labels[:most])
    return shown + (f" and {len(labels) - most:,} more" if len(labels) > most else "")


def quote(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 80 else text[:77] + "...")
