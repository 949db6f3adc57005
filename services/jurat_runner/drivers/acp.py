import asyncio
import os
from pathlib import Path
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent, schema
from pydantic import ValidationError

from jurat_domain.agents.acp import AcpAgent
from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import Transcript
from jurat_formats.transcripts.steps import call
from jurat_formats.transcripts.tokens import amount
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.acp_pipes import Pipes
from jurat_runner.drivers.acp_turn import Turn
from jurat_runner.drivers.coding_faults import blame
from jurat_runner.drivers.coding_servers import Local, Remote, servers_of
from jurat_runner.programs import resolved, running

_NEEDS_LOGIN = -32000
_ON_FILES = ("read", "edit", "delete", "move", "search")


class _Editor:
    """It lends the agent neither files nor a terminal, which would reach outside the sandbox."""

    def __init__(self, agent: AcpAgent, attempt: Attempt) -> None:
        self._agent, self._attempt, self.turn = agent, attempt, Turn()

    async def session_update(self, session_id: str, update: object, **_: Any) -> None:
        match update:
            case schema.AgentMessageChunk() | schema.AgentThoughtChunk():
                self.turn.hear(update)
            case schema.ToolCallStart() | schema.ToolCallProgress():
                self.turn.see(update)
            case schema.UsageUpdate(cost=cost, cumulative_usage=counts):
                usage = self._attempt.usage
                if cost and cost.currency == "USD":
                    usage.cost = amount(cost.amount)
                if counts:
                    usage.output_tokens = min(counts.output_tokens or 0, counts.total_tokens)
                    usage.input_tokens = counts.total_tokens - usage.output_tokens
                    usage.cached_tokens = counts.cached_read_tokens or 0

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        self.turn.see(tool_call)
        allowed = self._allows(self.turn.calls[tool_call.tool_call_id])
        if not allowed:
            self.turn.end(tool_call.tool_call_id, "Permission denied: this agent has `permissions: workspace`.", True)
        for kind in ("allow_once", "allow_always") if allowed else ("reject_once", "reject_always"):
            if option := next((option for option in options if option.kind == kind), None):
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _allows(self, asked: dict[str, Any]) -> bool:
        if self._agent.unrestricted(self._attempt.bench.settings.programs == "sandboxed"):
            return True
        if asked.get("kind") in _ON_FILES:
            folder = self._attempt.folder.resolve()
            paths = [part["path"] for part in asked.get("locations", []) + asked.get("content", []) if "path" in part]
            return bool(paths) and all(Path(os.path.realpath(folder / p)).is_relative_to(folder) for p in paths)
        server = call(None, asked.get("name", asked.get("title")), None).server
        return asked.get("kind") != "execute" and server in self._agent.mcp_servers


async def drive(agent: AcpAgent, attempt: Attempt) -> None:
    """One process and one session hold the whole conversation."""
    editor, servers = _Editor(agent, attempt), servers_of(agent, attempt)
    async with running(attempt, agent.with_servers(), resolved(agent.command, attempt)) as program:
        pipes = Pipes(program.process)
        connection = connect_to_agent(cast(Client, editor), pipes)
        try:
            greeting = await connection.initialize(PROTOCOL_VERSION)
            _check(greeting, servers)
            listed: list[Any] = [_server(name, server) for name, server in servers.items()]
            session = await connection.new_session(str(attempt.folder), mcp_servers=listed)
            async for text in attempt.turns(with_context=True):
                editor.turn = Turn()
                try:
                    ended = await connection.prompt(
                        session.session_id, [schema.TextContentBlock(type="text", text=text)]
                    )
                finally:
                    attempt.add(Transcript(record=editor.turn.record()))
                # A refusal is an answer, and may be the right one.
                if ended.stop_reason not in ("end_turn", "refusal"):
                    raise Ended("failed", f"the agent stopped early: {ended.stop_reason}")
        except RequestError as error:
            report = f"{error} {error.data or ''}".strip()
            if error.code == _NEEDS_LOGIN and "auth" in report.lower():
                raise Ended("error", f"it needs a login or a key in its env: {report}", halts=True) from None
            raise blame(report, "the agent's env") from None
        except ValidationError as error:
            raise Ended("failed", f"the agent's reply is not a valid {error.title}") from None
        except ConnectionError:
            if pipes.flooded:
                raise Ended("failed", f"the program printed more than the limit of {MAX_BYTES // 10**6} MB") from None
            if (await asyncio.wait([program.process.exit_code], timeout=2))[0]:
                raise program.failure(program.process.exit_code.result()) from None
            raise Ended("failed", "the program closed its output before it answered") from None
        finally:
            await connection.close()


def _check(greeting: schema.InitializeResponse, servers: dict[str, Local | Remote]) -> None:
    if greeting.protocol_version != PROTOCOL_VERSION:
        raise Ended("error", f"it speaks ACP version {greeting.protocol_version}, not {PROTOCOL_VERSION}", halts=True)
    can = greeting.agent_capabilities and greeting.agent_capabilities.mcp_capabilities
    for name, server in servers.items():
        if isinstance(server, Remote) and not (can and can.http):
            raise Ended("error", f"it takes no MCP server by url: give {name} a command", halts=True)


def _server(name: str, server: Local | Remote) -> schema.McpServerStdio | schema.HttpMcpServer:
    if isinstance(server, Remote):
        headers = [schema.HttpHeader(name=key, value=value) for key, value in server.headers.items()]
        return schema.HttpMcpServer(type="http", name=name, url=server.url, headers=headers)
    env = [schema.EnvVariable(name=key, value=value) for key, value in server.env.items()]
    return schema.McpServerStdio(name=name, command=server.command, args=server.args, env=env)
