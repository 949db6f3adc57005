"""The relay and the tunnel, which carry a program's connections to the gateway over two pipes."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import pytest

from jurat_runner.gateway.relay import DATA, HEADER, OPEN, READY
from jurat_runner.gateway.tunnel import MAX_CONNECTIONS, RELAY_SOURCE, RelayFailed, tunnel
from tests.support.waiting import free_port


@pytest.fixture
async def echo():
    """A server that sends back what it gets, and hangs up on `bye`. `ended` counts its closed connections."""

    async def serve(reader, writer):
        while (data := await reader.read(1 << 16)) not in (b"", b"bye"):
            writer.write(data)
        writer.close()
        server.ended.release()

    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    server.port, server.ended = server.sockets[0].getsockname()[1], asyncio.Semaphore(0)
    yield server
    server.close()


@asynccontextmanager
async def relayed(port):
    """Yield the port of a relay. It differs from the server's only since both share a network here."""
    own, pipe = free_port(), asyncio.subprocess.PIPE
    relay = await asyncio.create_subprocess_exec(sys.executable, "-c", RELAY_SOURCE, str(own), stdin=pipe, stdout=pipe)
    try:
        async with tunnel(relay.stdout, relay.stdin.write, port):
            yield own
    finally:
        relay.stdin.close()
        assert await relay.wait() == 0


async def test_connections_keep_their_own_bytes_and_either_side_can_close(echo):
    async def exchange(port, size):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(sent := os.urandom(size))
        assert await reader.readexactly(size) == sent
        return reader, writer

    async with relayed(echo.port) as port:
        (reader, first), *others = await asyncio.gather(*(exchange(port, size) for size in (1, 300_000, 10_000_000)))
        first.write(b"bye")
        assert await reader.read() == b""
        for _, writer in others:
            writer.close()
        for _ in range(3):
            await echo.ended.acquire()


@pytest.mark.parametrize("output", [b"", b"python3: not found\n"])
async def test_a_relay_that_does_not_start_is_reported(output):
    frames = asyncio.StreamReader()
    frames.feed_data(output)
    frames.feed_eof()
    with pytest.raises(RelayFailed, match="did not start"):
        async with tunnel(frames, print, 0):
            pass


async def test_connections_are_limited_and_a_broken_frame_closes_them_all(echo):
    frames, written = asyncio.StreamReader(), []
    frames.feed_data(HEADER.pack(READY, 0, 0))
    frames.feed_data(b"".join(HEADER.pack(OPEN, number, 0) for number in range(MAX_CONNECTIONS + 5)))
    frames.feed_data(HEADER.pack(DATA, 1, 1 << 31))
    async with tunnel(frames, written.append, echo.port):
        for _ in range(MAX_CONNECTIONS):
            await echo.ended.acquire()
    assert [HEADER.unpack(frame)[1] for frame in written] == list(range(MAX_CONNECTIONS, MAX_CONNECTIONS + 5))
