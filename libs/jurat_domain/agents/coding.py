"""The `claude-code` and `codex` kinds of agent, and what they share with `acp`."""

from typing import Literal, Self

from pydantic import Field

from jurat_domain.agents.base import AgentBase, Commands
from jurat_domain.agents.mcp import McpServers, server_commands
from jurat_domain.base import Name, Url
from jurat_domain.program import Argument, Command, Program, paths_in


class Coder(Program, AgentBase):
    """A program that calls its own model, starts its own MCP servers, and asks before it acts."""

    network: bool = Field(True, description="Whether it may use the network from inside the sandbox.")
    mcp_servers: McpServers = {}
    permissions: Literal["workspace", "all"] | None = Field(
        None, description="What it may do unasked. By default `all` in the sandbox, and `workspace` outside it."
    )

    def programs(self) -> list[Program]:
        return [self, *self.mcp_servers.values()]

    def commands(self) -> Commands:
        return server_commands(self.mcp_servers)

    def unrestricted(self, sandboxed: bool) -> bool:
        return self.permissions == "all" if self.permissions else sandboxed

    def with_server_paths(self) -> Self:
        """Add the MCP servers' readable paths to the agent's, since the servers share its sandbox."""
        more = [path for server in self.mcp_servers.values() for path in server.readable]
        return self.model_copy(update={"readable": self.readable + more})


class CodingAgent(Coder):
    """Claude Code or Codex."""

    kind: Literal["claude-code", "codex"]
    model: Name | None = Field(None, description="The program's name for the model.")
    program: Command | None = Field(None, description="By default `claude` or `codex`, from PATH.")
    arguments: list[Argument] = Field([], max_length=1000, description="More arguments for the program.")
    api_key: str | None = Field(
        None,
        pattern=r"^(\$\{secret:\w+\})?$",
        description="By default ${secret:ANTHROPIC_API_KEY} or ${secret:OPENAI_API_KEY}. Empty for none.",
    )
    base_url: Url | None = Field(None, description="A gateway's URL.")

    def commands(self) -> Commands:
        own: Commands = {("program",): self.program} if self.program else {}
        return own | super().commands()

    def named_files(self) -> list[str]:
        return super().named_files() + paths_in(self.arguments)
