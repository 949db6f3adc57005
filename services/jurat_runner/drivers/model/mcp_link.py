"""The two ways to an MCP server. Neither takes more than MAX_BYTES from it in one attempt."""

from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

import anyio
import httpx2
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from jurat_domain.agents.mcp import McpServer
from jurat_domain.limits import MAX_BYTES
from jurat_domain.text import without_lone_surrogates
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.endpoints import CONNECT_SECONDS, headers_of
from jurat_runner.programs import resolved, running
from jurat_runner.streams import TooMuch, chunks, lines


@dataclass
class Link:
    name: str
    server: McpServer
    attempt: Attempt
    trouble: str = ""
    """What the transport knows of a failure, which the SDK does not pass on."""
    _received: int = 0

    def open(self) -> Any:
        return self._stdio(self.server.command) if self.server.command else self._http(self.server.url or "")

    async def counted(self, source: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        async for chunk in source:
            self._received += len(chunk)
            if self._received > MAX_BYTES:
                self.trouble = str(TooMuch("it sent"))
                raise Ended("error", f"the MCP server {self.name} failed: {self.trouble}", final=True)
            yield chunk

    @asynccontextmanager
    async def _stdio(self, command: list[str]) -> AsyncIterator[Any]:
        """The SDK's own stdio transport would start the program outside the sandbox."""
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            with deliver, suppress(anyio.BrokenResourceError):
                async for line in lines(self.counted(chunks(program.process.stdout))):
                    if message := _message(line):
                        await deliver.send(message)
                self.trouble = str(await program.silence())

        async def write() -> None:
            async for sent in to_send:
                program.process.send(sent.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

        with deliver, incoming, outgoing, to_send:
            async with (
                running(self.attempt, self.server, resolved(command, self.attempt)) as program,
                anyio.create_task_group() as pumps,
            ):
                pumps.start_soon(read)
                pumps.start_soon(write)
                yield incoming, outgoing
                pumps.cancel_scope.cancel()

    @asynccontextmanager
    async def _http(self, url: str) -> AsyncIterator[Any]:
        async def watch(response: httpx2.Response) -> None:
            response.stream = _Counted(cast(httpx2.AsyncByteStream, response.stream), self)
            if response.request.method == "POST":
                down = response.status_code in (401, 403, 429) or response.is_server_error
                self.trouble = f"HTTP {response.status_code}" if down else ""

        url = self.attempt.shared.secrets.fill(url)
        # Compression would hide the size of an answer.
        headers = {"Accept-Encoding": "identity"} | headers_of(self.server.headers, self.attempt)
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        async with (
            httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [watch]}) as client,
            streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
        ):
            yield streams


def _message(line: str) -> SessionMessage | None:
    """Servers print banners and logs among their messages."""
    if line.lstrip().startswith("{"):
        with suppress(ValueError):
            return SessionMessage(jsonrpc_message_adapter.validate_json(without_lone_surrogates(line), by_name=False))
    return None


class _Counted(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, link: Link) -> None:
        self._stream, self._link = stream, link

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._link.counted(self._stream)

    async def aclose(self) -> None:
        await self._stream.aclose()
