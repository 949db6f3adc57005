"""MCP servers, as a coding agent needs them to start or reach them itself."""

from dataclasses import dataclass

from jurat_domain.agents.coding import Coder
from jurat_runner.attempt import Attempt
from jurat_runner.programs import resolved


@dataclass
class Local:
    command: str
    args: list[str]
    env: dict[str, str]


@dataclass
class Remote:
    url: str
    headers: dict[str, str]


def servers_of(agent: Coder, attempt: Attempt) -> dict[str, Local | Remote]:
    """With their secrets filled in, so never for a command line."""
    fill, servers = attempt.bench.secrets.fill, dict[str, Local | Remote]()
    for name, server in agent.mcp_servers.items():
        if server.url:
            servers[name] = Remote(fill(server.url), {key: fill(value) for key, value in server.headers.items()})
        else:
            command, *args = resolved(server.command or [], attempt)
            servers[name] = Local(command, args, {key: fill(value) for key, value in server.env.items()})
    return servers
