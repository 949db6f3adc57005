"""Resolves the MCP servers that a coding agent starts or calls itself."""

from dataclasses import dataclass

from jurat_domain.agents.coding import Coder
from jurat_domain.agents.gateway import KEY_VARIABLES, URL_VARIABLES
from jurat_runner.attempt import Attempt
from jurat_runner.programs import module_path, resolved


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
    """The result holds secrets: never put it on a command line."""
    secrets = attempt.shared.secrets
    servers: dict[str, Local | Remote] = {}
    for name, server in agent.mcp_servers.items():
        if server.url:
            servers[name] = Remote(secrets.fill(server.url), secrets.fill_headers(server.headers))
        else:
            command, *args = resolved(server.command or [], attempt)
            env = secrets.fill_env(server.env)
            env |= module_path([command, *args], attempt, env)
            if attempt.gateway:
                # The agent passes its variables on, and a server's own model calls are not the agent's.
                unset = [f"-u{variable}" for variable in (*URL_VARIABLES, *KEY_VARIABLES) if variable not in env]
                command, args = "env", [*unset, command, *args]
            servers[name] = Local(command, args, env)
    return servers
