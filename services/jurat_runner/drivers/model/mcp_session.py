"""Holds a session with an MCP server for one attempt."""

import asyncio
import json
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import anyio
import httpx2
from mcp import Client, types
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from jurat_domain.agents.mcp import McpServer
from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import ToolResult
from jurat_domain.text import without_lone_surrogates
from jurat_llm.connections import CONNECT_SECONDS
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.model.toolbox import Tool
from jurat_runner.endpoints import headers_of
from jurat_runner.programs import resolved, running
from jurat_runner.streams import TooLarge, chunks, lines

START_SECONDS = 60


@dataclass
class Transport:
    name: str
    server: McpServer
    attempt: Attempt
    error: str = ""
    """The cause of a failure, kept here because the SDK drops it."""
    _received: int = 0

    def open(self) -> Any:
        return self._stdio(self.server.command) if self.server.command else self._http(self.server.url or "")

    async def size_limited(self, source: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
        async for chunk in source:
            self._received += len(chunk)
            if self._received > MAX_BYTES:
                self.error = str(TooLarge("it sent"))
                raise Ended("error", f"the MCP server {self.name} failed: {self.error}", final=True)
            yield chunk

    @asynccontextmanager
    async def _stdio(self, command: list[str]) -> AsyncIterator[Any]:
        """Start the server with `running`, since the SDK's stdio transport would bypass the sandbox."""
        deliver, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            with deliver, suppress(anyio.BrokenResourceError):
                async for line in lines(self.size_limited(chunks(program.process.stdout))):
                    if message := _parse_message(line):
                        await deliver.send(message)
                self.error = str(await program.explain_eof())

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
            response.stream = _SizeLimitedStream(cast(httpx2.AsyncByteStream, response.stream), self)
            if response.request.method == "POST":
                down = response.status_code in (401, 403, 429) or response.is_server_error
                self.error = f"HTTP {response.status_code}" if down else ""

        url = self.attempt.shared.secrets.fill(url)
        # Compression would hide the size of an answer.
        headers = {"Accept-Encoding": "identity"} | headers_of(self.server.headers, self.attempt)
        timeout = httpx2.Timeout(None, connect=CONNECT_SECONDS)
        async with (
            httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [watch]}) as client,
            streamable_http_client(url, http_client=client, max_sse_event_size=None) as streams,
        ):
            yield streams


@asynccontextmanager
async def tools_of(name: str, server: McpServer, attempt: Attempt) -> AsyncIterator[list[Tool]]:
    transport = Transport(name, server, attempt)
    try:
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(START_SECONDS):
                    client = Client(transport.open(), cache=None, validate_tool_results=False)
                    listed = await _list_tools(await stack.enter_async_context(client))
            except TimeoutError:
                message = f"the MCP server {name} has not listed its tools in {START_SECONDS} seconds"
                raise Ended("error", message, final=True) from None
            yield [
                Tool(t.name, name, t.description, t.input_schema, partial(_call, client, transport, t.name))
                for t in listed
            ]
    except Exception as error:
        # Unwrap the ExceptionGroups that the SDK puts around every exception, even Ended.
        cause = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise (_failed(transport, cause) if isinstance(cause, MCPError | httpx2.HTTPError) else cause) from None


async def _list_tools(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def _call(client: Client, transport: Transport, name: str, arguments: dict[str, Any]) -> ToolResult:
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        gone = isinstance(error, ConnectionClosedError | SessionNotFoundError)
        if gone or transport.error:
            raise _failed(transport, error) from None
        return ToolResult(text=error.message, is_error=True)
    text = "\n".join(map(_text, result.content))
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    return ToolResult(text=text, is_error=result.is_error)


def _text(block: types.ContentBlock) -> str:
    match block:
        case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
            return text
        case types.ResourceLink():
            return f"[{block.name}: {block.uri}]"
    return f"[{block.type} left out]"


def _failed(transport: Transport, error: Exception) -> Ended:
    cause = transport.error or str(error) or type(error).__name__
    return Ended("error", f"the MCP server {transport.name} failed: {cause}")


def _parse_message(line: str) -> SessionMessage | None:
    """Parse a line, or return None for the banners and logs that servers print."""
    if line.lstrip().startswith("{"):
        with suppress(ValueError):
            return SessionMessage(jsonrpc_message_adapter.validate_json(without_lone_surrogates(line), by_name=False))
    return None


class _SizeLimitedStream(httpx2.AsyncByteStream):
    def __init__(self, stream: httpx2.AsyncByteStream, transport: Transport) -> None:
        self._stream, self._transport = stream, transport

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._transport.size_limited(self._stream)

    async def aclose(self) -> None:
        await self._stream.aclose()
