"""Numbers and lists, as a report writes them."""

from collections.abc import Iterable, Sequence

import pandas as pd

FIXED = 1e-7
"""An interval narrower than this is that of a quantity which a known total fixes."""


def number(value: float, digits: int = 0, scale: float = 1) -> str:
    """Blank if it is missing, and never a negative zero.

    >>> number(-1234.5678, 1), number(-0.004, scale=100)
    ('−1,234.6', '0')
    """
    return "" if pd.isna(value) else f"{scale * value:z,.{digits}f}".replace("-", "−")


def percent(share: float, digits: int = 0) -> str:
    return "" if pd.isna(share) else f"{number(share, digits, 100)}%"


def chance(probability: float) -> str:
    """A finite number of draws cannot show certainty.

    >>> [chance(probability) for probability in (0.0, 0.62, 0.996)]
    ['<1%', '62%', '>99%']
    """
    return "<1%" if probability < 0.01 else ">99%" if probability > 0.99 else percent(probability)


def chance_in_words(probability: float) -> str:
    return chance(probability).replace(">", "over ").replace("<", "under ")


def numbers(values: Iterable[float], digits: int = 0, scale: float = 1) -> list[str]:
    return [number(value, digits, scale) for value in values]


def percents(shares: Iterable[float], digits: int = 0) -> list[str]:
    return [percent(share, digits) for share in shares]


def span(lower: float, upper: float, digits: int = 0, scale: float = 100) -> str:
    if pd.isna(lower):
        return ""
    return f"{number(lower, digits, scale)} to {number(upper, digits, scale)}"


def estimates(
    rows: pd.DataFrame,
    unit: str = "%",
    *,
    digits: int = 0,
    scale: float = 100,
    columns: Sequence[str] = ("mean", "lower", "upper"),
) -> list[str]:
    """Each row's mean and interval. Draws that do not vary were fixed by a known total.

    >>> estimates(pd.DataFrame({"mean": [0.6, 0.3], "lower": [0.55, 0.3], "upper": [0.65, 0.3]}))
    ['60% (55 to 65)', '30% (fixed)']
    """
    texts = []
    for mean, lower, upper in rows[list(columns)].to_numpy(float):
        is_fixed = upper - lower < FIXED
        # "66% (66 to 66)" would hide the interval.
        own = digits + (not is_fixed and scale * (upper - lower) < 10**-digits)
        interval = "fixed" if is_fixed else span(lower, upper, int(own), scale)
        texts.append("" if pd.isna(mean) else f"{number(mean, int(own), scale)}{unit} ({interval})")
    return texts


def joined(items: Sequence[str]) -> str:
    """
    >>> joined(["a", "b", "c"])
    'a, b and c'
    """
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def heading(column: object) -> str:
    text = str(column).replace("_", " ")
    return text[:1].upper() + text[1:]
