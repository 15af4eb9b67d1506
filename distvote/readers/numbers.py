"""Numbers as spreadsheets write them: `1,234`, `1.234,5`, `1 234`, `54.5%`."""

import re
from decimal import Decimal
from typing import Literal

DecimalMark = Literal[".", ","]


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping} '][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+"
    return re.compile(rf"([+-]?(?:{digits})(?:[eE][+-]?[0-9]{{1,3}})?) ?(%?)")


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def parse_number(text: str, mark: DecimalMark = ".") -> float | None:
    """The number that `text` spells with this decimal mark, or None if it spells none.

    >>> parse_number("1,234"), parse_number("1,234", ","), parse_number("54.5%")
    (1234.0, 1.234, 0.545)
    """
    match = _PATTERNS[mark].fullmatch(text)
    if match is None or len(text) > 400:
        return None
    plain = match[1].translate(_TO_PLAIN[mark])
    return from_percent(plain) if match[2] else float(plain)


def from_percent(percent: str | float) -> float:
    """Divide by 100 in decimal, so that 54.5 gives the very float that 0.545 does."""
    return float(Decimal(str(percent)).scaleb(-2))


def marks_shown(texts: list[str]) -> set[DecimalMark]:
    """The decimal marks that some text is a number under, while it is none under the other."""
    shown: set[DecimalMark] = set()
    for text in texts:
        if "." in text or "," in text:
            point, comma = (_PATTERNS[mark].fullmatch(text) is not None for mark in ".,")
            if point != comma:
                shown.add("." if point else ",")
    return shown
