"""Loopback proxies between the NATS servers, which can stop passing one server's bytes."""

import asyncio
import re
from contextlib import suppress
from functools import partial

_GREETING = re.compile(rb'"server_name":"([\w-]+)"')


class Network:
    def __init__(self):
        self.isolated = None
        self._listeners, self._links = [], set()

    async def forward(self, port, target):
        self._listeners.append(await asyncio.start_server(partial(self._accept, target), "127.0.0.1", port))

    def close(self):
        for listener in self._listeners:
            listener.close()
        for link in self._links:
            link.cancel()

    def _accept(self, target, reader, writer):
        link = asyncio.create_task(self._link(target, reader, writer))
        self._links.add(link)
        link.add_done_callback(self._links.discard)

    async def _link(self, target, reader, writer):
        ends = set()
        try:
            with suppress(OSError):
                far_reader, far_writer = await asyncio.open_connection("127.0.0.1", target)
                await asyncio.gather(self._copy(reader, far_writer, ends), self._copy(far_reader, writer, ends))
        finally:
            writer.close()

    async def _copy(self, reader, writer, ends):
        """Hold bytes back, as TCP does in a partition. Each server's greeting tells whose link this is."""
        greeting = None
        try:
            with suppress(OSError):
                while chunk := await reader.read(1 << 16):
                    if not greeting and (greeting := _GREETING.search(chunk)):  # Later ones tell of other servers.
                        ends.add(greeting[1].decode())
                    while self.isolated in ends:
                        await asyncio.sleep(0.05)
                    writer.write(chunk)
                    await writer.drain()
        finally:
            writer.close()
