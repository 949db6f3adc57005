"""Presents the WebSocket of a pod's `exec` as a process with pipes."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from aiohttp import ClientError, ClientWebSocketResponse, WSMsgType
from kubernetes_asyncio.stream.ws_client import ERROR_CHANNEL, STDERR_CHANNEL, STDIN_CHANNEL, STDOUT_CHANNEL

from jurat_runner.processes import Process

PROTOCOL = "v5.channel.k8s.io"
"""The first version in which a client can close stdin. Kubernetes has it from 1.30."""
_CLOSE_STDIN = bytes([255, STDIN_CHANNEL])
_FRAME = 32 * 1024
_LOST = -1


class _Stdin(asyncio.WriteTransport):
    def __init__(self) -> None:
        super().__init__()
        self.frames: asyncio.Queue[bytes] = asyncio.Queue()
        self._is_closed = False

    def write(self, data: bytes | bytearray | memoryview) -> None:
        for start in range(0, len(data), _FRAME):
            self.frames.put_nowait(bytes([STDIN_CHANNEL]) + data[start : start + _FRAME])

    def get_write_buffer_size(self) -> int:
        return self.frames.qsize() * _FRAME

    def is_closing(self) -> bool:
        return self._is_closed

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            self.frames.put_nowait(_CLOSE_STDIN)


@asynccontextmanager
async def as_process(socket: ClientWebSocketResponse) -> AsyncIterator[Process]:
    stdin = _Stdin()
    outputs = {STDOUT_CHANNEL: asyncio.StreamReader(), STDERR_CHANNEL: asyncio.StreamReader()}
    sender = asyncio.create_task(_send(socket, stdin))
    exit_code = asyncio.create_task(_receive(socket, outputs))
    try:
        yield Process(stdin, outputs[STDOUT_CHANNEL], outputs[STDERR_CHANNEL], asyncio.shield(exit_code))
    finally:
        sender.cancel()
        exit_code.cancel()


async def _send(socket: ClientWebSocketResponse, stdin: _Stdin) -> None:
    with suppress(ClientError, ConnectionError):  # The receiver reports a lost connection.
        while True:
            await socket.send_bytes(await stdin.frames.get())


async def _receive(socket: ClientWebSocketResponse, outputs: dict[int, asyncio.StreamReader]) -> int:
    """Feed the outputs until the socket closes, and return the exit code."""
    status = b""
    try:
        async for message in socket:
            if message.type != WSMsgType.BINARY or not message.data:
                continue
            channel, data = message.data[0], message.data[1:]
            if channel == ERROR_CHANNEL:
                status += data
            elif channel in outputs:
                outputs[channel].feed_data(data)
    finally:
        for output in outputs.values():
            output.feed_eof()
    return _exit_code(json.loads(status or "{}"))


def _exit_code(status: dict[str, Any]) -> int:
    if status.get("status") == "Success":
        return 0
    causes = status.get("details", {}).get("causes", [])
    return next((int(cause["message"]) for cause in causes if cause.get("reason") == "ExitCode"), _LOST)
