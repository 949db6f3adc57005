"""The `claude-code` and `codex` kinds of agent, and what they share with `acp`."""

import re
from typing import Literal, Self

from pydantic import Field, model_validator

from jurat_domain.agents.base import AgentBase, Commands
from jurat_domain.agents.gateway import GatewayUser
from jurat_domain.agents.mcp import McpServers, server_commands
from jurat_domain.base import Name, Url
from jurat_domain.program import Argument, Command, Program, paths_in

VERSION_SECONDS = 30
# As in `2.1.358 (Claude Code)` and `codex-cli 0.177.4`.
_VERSION_LINE = re.compile(r"^(?:[\w-]+ ){0,3}v?(\d+\.\d[\w.+-]{0,100})(?!\S)", re.MULTILINE)


def version_in(printed: bytes) -> str | None:
    """Read the output of `--version`."""
    found = _VERSION_LINE.search(printed.decode(errors="replace"))
    return found[1] if found else None


class Coder(GatewayUser, AgentBase):
    """A program that calls its own model, starts its own MCP servers, and asks before it acts."""

    network: bool = Field(
        True, description="Whether it may use the network from inside the sandbox. With `gateway`, by default not."
    )
    mcp_servers: McpServers = {}
    permissions: Literal["workspace", "all"] | None = Field(
        None, description="What it may do unasked. By default `all` in the sandbox, and `workspace` outside it."
    )

    @model_validator(mode="after")
    def _needs_no_network_for_the_gateway(self) -> Self:
        """Close the network by default, unless an MCP server asks for it. The servers share the agent's."""
        if self.gateway and "network" not in self.model_fields_set:
            self.network = any(server.network for server in self.mcp_servers.values())
        return self

    def programs(self) -> list[Program]:
        return [self, *self.mcp_servers.values()]

    def commands(self) -> Commands:
        return server_commands(self.mcp_servers)

    def unrestricted(self, sandboxed: bool) -> bool:
        return self.permissions == "all" if self.permissions else sandboxed

    def is_restricted_by_default(self, sandboxed: bool) -> bool:
        """Whether a denial is Jurat's doing, and not part of what the user chose to test."""
        return self.permissions is None and not sandboxed

    def with_server_paths(self) -> Self:
        """Add the MCP servers' readable paths to the agent's, since the servers share its sandbox."""
        more = [path for server in self.mcp_servers.values() for path in server.readable]
        return self.model_copy(update={"readable": self.readable + more})


class CodingAgent(Coder):
    """Claude Code or Codex."""

    kind: Literal["claude-code", "codex"]
    model: Name | None = Field(None, description="The program's name for the model.")
    program: Command | None = Field(None, description="By default `claude` or `codex`, from PATH.")
    program_version: Name | None = Field(
        None,
        description="The version that the program must state. Applying a project fills it in where it can.",
        exclude_if=lambda version: version is None,
    )
    arguments: list[Argument] = Field([], max_length=1000, description="More arguments for the program.")
    api_key: str | None = Field(
        None,
        pattern=r"^(\$\{secret:\w+\})?$",
        description="By default ${secret:ANTHROPIC_API_KEY} or ${secret:OPENAI_API_KEY}. Empty for none.",
    )
    base_url: Url | None = Field(None, description="The URL of another endpoint than the provider's.")

    @property
    def default_program(self) -> str:
        return "claude" if self.kind == "claude-code" else "codex"

    def commands(self) -> Commands:
        own: Commands = {("program",): self.program} if self.program else {}
        return own | super().commands()

    def named_files(self) -> list[str]:
        return super().named_files() + paths_in(self.arguments)
