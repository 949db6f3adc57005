"""A server on the official SDK: on stdio, or on HTTP at the port given."""

import asyncio
import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

server, amounts = MCPServer("counter", log_level="ERROR"), []


@server.tool()
def add(amount: int) -> int:
    amounts.append(amount)
    return sum(amounts)


@server.tool(name="who.am.i")
def token(context: Context) -> str:
    return os.environ.get("TOKEN") or context.request_context.request.headers["x-token"]


@server.tool()
def refuse() -> str:
    raise ToolError("not today")


@server.tool()
def die() -> str:
    os._exit(3)


@server.tool()
def pid() -> int:
    return os.getpid()


@server.tool()
async def hang() -> str:
    await asyncio.Event().wait()


if sys.argv[1:]:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
else:
    print("A banner, which is no message", flush=True)
    server.run()
