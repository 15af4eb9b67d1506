"""Keeps the failure of one TLS connection from closing the others in this process."""

import ssl
from contextlib import suppress
from functools import cache

from tornado.iostream import IOStream, SSLIOStream


@cache
def isolate_tls_failures() -> None:
    """Empty OpenSSL's queue of errors whenever one of Dask's connections closes.

    Python 3.15.1 leaves a failed write's error in that queue, which a thread's connections share.
    The next one to wait for data then fails too, so a worker's death could cut off the coordinator.
    """
    close_fd, spare = SSLIOStream.close_fd, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_and_forget(self: IOStream) -> None:
        # `ssl` has no call that empties the queue, but a refused setting does so.
        with suppress(ssl.SSLError):
            spare.set_ciphers("no such cipher")
        close_fd(self)

    SSLIOStream.close_fd = close_and_forget  # type: ignore[method-assign]
