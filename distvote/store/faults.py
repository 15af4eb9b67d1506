"""Faults of the disk or the network under a store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from distvote.errors import RunError

# The clients of object storage raise errors of their own. They are optional, and slow to import.
_CLIENT_ERRORS = {"botocore.exceptions": "BotoCoreError", "aiohttp": "ClientError"}


class StoreError(RunError):
    """The store cannot be used, so no other unit can succeed either."""


def io_errors() -> tuple[type[Exception], ...]:
    """What reading or writing a store can raise."""
    loaded = {name: error for name, error in _CLIENT_ERRORS.items() if name in sys.modules}
    return OSError, *(getattr(sys.modules[name], error) for name, error in loaded.items())


@contextmanager
def reporting_faults(store: object) -> Iterator[None]:
    """Turn a fault of the disk or network into one message that names the store."""
    try:
        yield
    except io_errors() as error:
        reason = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise StoreError(
            f"Cannot use the store {store}: {reason.rstrip('.')}.",
            "Mend the cause and run again. Finished units are kept.",
        ) from error
