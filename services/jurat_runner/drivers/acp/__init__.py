"""Runs an ACP agent, with one process and one session for the whole conversation."""

import json
from typing import Any, cast

from acp import PROTOCOL_VERSION, Client, RequestError, connect_to_agent, schema
from pydantic import ValidationError

from jurat_domain.agents.acp import AcpAgent
from jurat_domain.record import Transcript
from jurat_formats.transcripts.values import decoded
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.acp.editor import Editor
from jurat_runner.drivers.acp.turn import Turn
from jurat_runner.drivers.coding.faults import classify_error
from jurat_runner.drivers.coding.servers import Local, Remote, servers_of
from jurat_runner.programs import Running, resolved, running
from jurat_runner.streams import TooLarge, lines

_NEEDS_LOGIN = -32000


class _Pipes:
    """Carries the SDK's messages over a program's pipes, with the size limit that the SDK's transport lacks."""

    def __init__(self, program: Running) -> None:
        self._process = program.process
        self._lines = lines(program.printed())
        self.too_large: TooLarge | None = None

    async def send(self, message: dict[str, Any]) -> None:
        self._process.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> dict[str, Any] | None:
        try:
            async for line in self._lines:
                if line.lstrip().startswith("{") and isinstance(message := decoded(line), dict):
                    return message
        except TooLarge as too_large:
            self.too_large = too_large
        return None

    async def close(self) -> None:
        self._process.stdin.close()


async def drive(agent: AcpAgent, attempt: Attempt) -> None:
    editor = Editor(agent, attempt)
    servers = servers_of(agent, attempt)
    async with running(attempt, agent.with_server_paths(), resolved(agent.command, attempt)) as program:
        pipes = _Pipes(program)
        connection = connect_to_agent(cast(Client, editor), pipes)
        try:
            response = await connection.initialize(PROTOCOL_VERSION)
            _require_compatible(response, servers)
            listed: list[Any] = [_server(name, server) for name, server in servers.items()]
            session = await connection.new_session(str(attempt.folder), mcp_servers=listed)
            async for text in attempt.turns(with_context=True):
                editor.turn = Turn()
                prompt = schema.TextContentBlock(type="text", text=text)
                try:
                    ended = await connection.prompt(session.session_id, [prompt])
                finally:
                    attempt.add(Transcript(record=editor.turn.record()))
                # A refusal with a message counts as an answer, since refusing may be correct.
                if ended.stop_reason == "refusal" and attempt.record[-1].type != "message":
                    raise Ended("failed", "the reply was blocked (refusal)")
                if ended.stop_reason not in ("end_turn", "refusal"):
                    raise Ended("failed", f"the agent stopped early: {ended.stop_reason}")
        except RequestError as error:
            report = f"{error} {error.data or ''}".strip()
            if error.code == _NEEDS_LOGIN and "auth" in report.lower():
                raise Ended("error", f"it needs a login or a key in its env: {report}", halts=True) from None
            raise classify_error(report, "the agent's env") from None
        except ValidationError as error:
            raise Ended("failed", f"the agent's reply is not a valid {error.title}") from None
        except ConnectionError:
            raise pipes.too_large or await program.explain_eof() from None
        finally:
            await connection.close()


def _require_compatible(response: schema.InitializeResponse, servers: dict[str, Local | Remote]) -> None:
    if response.protocol_version != PROTOCOL_VERSION:
        raise Ended("error", f"it speaks ACP version {response.protocol_version}, not {PROTOCOL_VERSION}", halts=True)
    capabilities = response.agent_capabilities and response.agent_capabilities.mcp_capabilities
    for name, server in servers.items():
        if isinstance(server, Remote) and not (capabilities and capabilities.http):
            raise Ended("error", f"it takes no MCP server by url: give {name} a command", halts=True)


def _server(name: str, server: Local | Remote) -> schema.McpServerStdio | schema.HttpMcpServer:
    if isinstance(server, Remote):
        headers = [schema.HttpHeader(name=key, value=value) for key, value in server.headers.items()]
        return schema.HttpMcpServer(type="http", name=name, url=server.url, headers=headers)
    env = [schema.EnvVariable(name=key, value=value) for key, value in server.env.items()]
    return schema.McpServerStdio(name=name, command=server.command, args=server.args, env=env)
