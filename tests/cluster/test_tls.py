import asyncio
import socket
import struct
from contextlib import suppress

import pytest
from distributed import Security
from distributed.comm import CommClosedError, connect, listen

from distvote.runner.tls import isolate_tls_failures

pytestmark = pytest.mark.servers


def test_a_connection_that_is_reset_leaves_another_open():
    isolate_tls_failures()
    security = Security.temporary()

    async def after_a_reset():
        accepted = asyncio.Queue()
        async with listen(
            "tls://127.0.0.1", accepted.put, **security.get_listen_args("worker")
        ) as server:
            options = security.get_connection_args("client")
            dying, its_peer = await connect(server.contact_address, **options), await accepted.get()
            healthy, peer = await connect(server.contact_address, **options), await accepted.get()
            try:
                # With no time to linger, closing resets the connection, as a killed process may.
                at_once = struct.pack("ii", 1, 0)
                dying.stream.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)
                dying.abort()
                with suppress(CommClosedError):
                    await its_peer.write("are you there?")
                assert its_peer.stream is None or its_peer.stream.closed()
                return (await asyncio.gather(peer.read(), healthy.write("still here")))[0]
            finally:
                for comm in (dying, its_peer, healthy, peer):
                    comm.abort()

    assert asyncio.run(after_a_reset()) == "still here"
