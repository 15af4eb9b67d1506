"""The largest inputs that are read. Each is far above what the published files need."""

from distvote.errors import InputError

MAX_BYTES = 2 * 2**30
"""Of one file, after decompression. The cumulative CES is under half of this."""
MAX_TEXT_BYTES = 2**30
"""Of one delimited text file, which is decoded whole."""
MAX_ROWS = 5_000_000
MAX_VALUES = 100_000_000
"""Rows times the columns that are loaded."""
MAX_POPULATION_CELLS = 20_000_000
"""Districts times demographic cells. The House with the default cells has 69,600."""


def check_size(name: str, size: int, is_text: bool = False) -> None:
    limit = MAX_TEXT_BYTES if is_text else MAX_BYTES
    if size > limit:
        raise InputError(
            f"{name} holds more than {limit / 2**30:g} GiB once decompressed, which is the limit.",
            "Save only the rows and columns that the job needs.",
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(
            f"{name} has more than {MAX_ROWS:,} rows, which is the limit.",
            "Save only the years and states that the job needs.",
        )
    if rows * columns > MAX_VALUES:
        raise InputError(
            f"{name} has more than {MAX_VALUES:,} values in the columns read, which is the limit.",
            "Save only the rows and columns that the job needs.",
        )
