"""The runner's end of `relay.py`: turns the relay's frames into connections to the gateway."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jurat_runner.gateway import relay
from jurat_runner.gateway.relay import CLOSE, DATA, ECHO, HEADER, MAX_FRAME, OPEN, READY

RELAY_SOURCE = Path(relay.__file__).read_text()
START_SECONDS = 60
MAX_CONNECTIONS = 256
_MAX_UNREAD_BYTES = 8 << 20


class RelayFailed(ConnectionError):
    """The relay did not start, or has sent something other than frames."""


@asynccontextmanager
async def tunnel(stdout_reader: asyncio.StreamReader, write: Callable[[bytes], None], port: int) -> AsyncIterator[None]:
    """Carry a relay's connections to the gateway's `port`. Enter once the relay listens, or raise RelayFailed.

    The relay runs beside the agent, so its bytes are untrusted. No frame can name an address, and one that breaks
    the protocol ends the tunnel.
    """
    try:
        async with asyncio.timeout(START_SECONDS):
            greeting = await stdout_reader.readexactly(HEADER.size)
    except (asyncio.IncompleteReadError, TimeoutError):
        raise RelayFailed("the gateway's relay did not start") from None
    if greeting != HEADER.pack(READY, 0, 0):
        raise RelayFailed(f"the gateway's relay did not start: its output begins with {greeting!r}")
    carrying = asyncio.create_task(_Tunnel(stdout_reader, write, port).run())
    try:
        yield
    finally:
        carrying.cancel()
        await asyncio.wait([carrying])


class _Tunnel:
    def __init__(self, frames: asyncio.StreamReader, write: Callable[[bytes], None], port: int) -> None:
        self._frames, self._write, self._port = frames, write, port
        self._writers: dict[int, asyncio.StreamWriter] = {}
        self._readers: set[asyncio.Task[None]] = set()
        self._unread = 0
        self._awaited_echo = b""
        self._has_room = asyncio.Event()
        self._has_room.set()

    async def run(self) -> None:
        try:
            with suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    await self._take_frame()
        finally:
            for reader in self._readers:
                reader.cancel()
            for writer in self._writers.values():
                writer.transport.abort()

    async def _take_frame(self) -> None:
        kind, number, length = HEADER.unpack(await self._frames.readexactly(HEADER.size))
        if kind not in (OPEN, DATA, CLOSE, ECHO) or length > MAX_FRAME:
            raise RelayFailed
        data = await self._frames.readexactly(length)
        writer = self._writers.get(number)
        if kind == OPEN:
            await self._open(number)
        elif kind == ECHO and data == self._awaited_echo:
            self._unread = 0
            self._has_room.set()
        elif kind == CLOSE and writer:
            writer.close()
        elif kind == DATA and writer and not writer.is_closing():
            writer.write(data)
            with suppress(ConnectionError):
                await writer.drain()

    async def _open(self, number: int) -> None:
        if number in self._writers:
            raise RelayFailed
        if len(self._writers) >= MAX_CONNECTIONS:
            await self._send(CLOSE, number)
            return
        replies, self._writers[number] = await asyncio.open_connection("127.0.0.1", self._port, limit=MAX_FRAME)
        reader = asyncio.create_task(self._send_replies(number, replies))
        self._readers.add(reader)
        reader.add_done_callback(self._readers.discard)

    async def _send_replies(self, number: int, replies: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while data := await replies.read(MAX_FRAME):
                await self._send(DATA, number, data)
        with suppress(OSError):
            await self._send(CLOSE, number)
        self._writers.pop(number).close()

    async def _send(self, kind: int, number: int, data: bytes = b"") -> None:
        """Write a frame. `write` buffers without limit, so now and then make the relay prove that it reads."""
        await self._has_room.wait()
        self._write(HEADER.pack(kind, number, len(data)) + data)
        self._unread += HEADER.size + len(data)
        if self._unread > _MAX_UNREAD_BYTES and self._has_room.is_set():
            self._has_room.clear()
            self._awaited_echo = os.urandom(16)
            self._write(HEADER.pack(ECHO, 0, len(self._awaited_echo)) + self._awaited_echo)
