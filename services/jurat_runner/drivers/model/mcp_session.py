"""A session with an MCP server, for the length of one attempt."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

import httpx2
from mcp import Client, types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from jurat_domain.agents.mcp import McpServer
from jurat_domain.record import ToolResult
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.model.mcp_link import Link
from jurat_runner.drivers.model.toolbox import Tool

START_SECONDS = 60


@asynccontextmanager
async def tools_of(name: str, server: McpServer, attempt: Attempt) -> AsyncIterator[list[Tool]]:
    link = Link(name, server, attempt)
    try:
        async with AsyncExitStack() as stack:
            try:
                async with asyncio.timeout(START_SECONDS):
                    client = Client(link.open(), cache=None, validate_tool_results=False)
                    listed = await _list(await stack.enter_async_context(client))
            except TimeoutError:
                message = f"the MCP server {name} has not listed its tools in {START_SECONDS} seconds"
                raise Ended("error", message, final=True) from None
            yield [
                Tool(t.name, name, t.description, t.input_schema, partial(_call, client, link, t.name)) for t in listed
            ]
    except Exception as error:
        # The SDK's task groups wrap whatever passes through them, the driver's own endings too.
        cause = error
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise (_lost(link, cause) if isinstance(cause, MCPError | httpx2.HTTPError) else cause) from None


async def _list(client: Client) -> list[types.Tool]:
    page = await client.list_tools()
    tools = list(page.tools)
    while page.next_cursor:
        page = await client.list_tools(cursor=page.next_cursor)
        tools += page.tools
    return tools


async def _call(client: Client, link: Link, name: str, arguments: dict[str, Any]) -> ToolResult:
    try:
        result = await client.call_tool(name, arguments)
    except MCPError as error:
        gone = isinstance(error, ConnectionClosedError | SessionNotFoundError)
        if gone or link.trouble:
            raise _lost(link, error) from None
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


def _lost(link: Link, error: Exception) -> Ended:
    return Ended("error", f"the MCP server {link.name} failed: {link.trouble or str(error) or type(error).__name__}")
