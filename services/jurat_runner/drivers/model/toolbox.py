"""Offers the tools of one attempt to the model under unique names, and runs its calls."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from jurat_domain.agents.canned import CannedTool
from jurat_domain.agents.model import ModelAgent
from jurat_domain.record import ToolCall, ToolResult, Transcript
from jurat_domain.text import shorten
from jurat_llm.call import Message, ToolRequest
from jurat_runner.attempt import Attempt


@dataclass(frozen=True)
class Tool:
    name: str
    server: str | None
    description: str | None
    parameters: dict[str, Any]
    call: Callable[[dict[str, Any]], Awaitable[ToolResult]]


class Toolbox:
    def __init__(self, tools: list[Tool]) -> None:
        self._tools: dict[str, Tool] = {}
        uses = Counter(tool.name for tool in tools)
        for tool in tools:
            wanted = f"{tool.server}__{tool.name}" if tool.server and uses[tool.name] > 1 else tool.name
            # Providers allow fewer characters in a tool's name than MCP does.
            name = re.sub(r"[^A-Za-z0-9_-]", "_", wanted)[:64]
            while name in self._tools:
                name = f"{name[:56]}_{uses.total()}"
                uses[name] += 1
            self._tools[name] = tool

    def parameters(self) -> dict[str, Any]:
        functions = (
            {"name": name, "description": tool.description or "", "parameters": {"properties": {}, **tool.parameters}}
            for name, tool in self._tools.items()
        )
        return {"tools": [{"type": "function", "function": f} for f in functions]} if self._tools else {}

    async def use(self, request: ToolRequest, attempt: Attempt, same_reply: bool) -> Message:
        tool = self._tools.get(request.name)
        name, server = (tool.name, tool.server) if tool else (request.name, None)
        call = ToolCall(
            call_id=request.id, name=name, server=server, arguments=request.arguments, same_reply=same_reply
        )
        attempt.add(Transcript(record=[call]))
        if tool is None:
            result = ToolResult(text=f"there is no tool '{name}'; choose from {', '.join(self._tools)}", is_error=True)
        elif isinstance(request.arguments, str):
            given = shorten(attempt.shared.secrets.mask(request.arguments))
            result = ToolResult(text=f"the arguments are not a JSON object: {given}", is_error=True)
        else:
            result = await tool.call(request.arguments)
        result.call_id = request.id
        attempt.add(Transcript(record=[result]))
        # The chat format has no mark for a failed call.
        content = f"Error: {result.text}" if result.is_error else result.text
        return {"role": "tool", "tool_call_id": request.id, "content": content}


def _canned(tool: CannedTool) -> Tool:
    async def call(arguments: dict[str, Any]) -> ToolResult:
        outcome = tool.answer(arguments)
        return ToolResult(text=outcome.text, is_error=outcome.error is not None)

    return Tool(tool.name, None, tool.description, tool.parameters, call)


@asynccontextmanager
async def toolbox(agent: ModelAgent, attempt: Attempt) -> AsyncIterator[Toolbox]:
    tools = [_canned(tool) for tool in agent.tools]
    async with AsyncExitStack() as stack:
        for name, server in agent.mcp_servers.items():
            with attempt.clock_stopped():
                # Import the MCP SDK only when needed, as that takes a second.
                mcp = await asyncio.to_thread(import_module, "jurat_runner.drivers.model.mcp_session")
                tools += await stack.enter_async_context(mcp.tools_of(name, server, attempt))
        yield Toolbox(tools)
