"""The MCP servers that an agent is given."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from jurat_domain.agents.base import Commands
from jurat_domain.base import Url
from jurat_domain.program import Argument, Command, Program


class McpServer(Program):
    """A program that speaks MCP on stdio, or the URL of a streamable HTTP server."""

    command: Command | None = None
    url: Url | None = None
    headers: dict[str, Argument] = Field({}, description="Values may hold ${secret:NAME}.")

    @model_validator(mode="after")
    def _command_or_url(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("needs either a command or a url")
        return self


McpServers = Annotated[
    dict[Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,31}$")], McpServer], Field(max_length=20)
]


def server_commands(servers: dict[str, McpServer]) -> Commands:
    return {("mcp_servers", name, "command"): server.command for name, server in servers.items() if server.command}
