from typing import Literal

from pydantic import Field

from jurat_domain.agents.coding import Coder
from jurat_domain.agents.mcp import server_files
from jurat_domain.program import Command, paths_in


class AcpAgent(Coder):
    """A program that speaks the Agent Client Protocol on stdio."""

    kind: Literal["acp"]
    command: Command = Field(description="The program and its arguments. No shell reads them.")

    def named_files(self) -> list[str]:
        return paths_in(self.command) + server_files(self.mcp_servers)
