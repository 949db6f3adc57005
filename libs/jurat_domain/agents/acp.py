"""The `acp` kind of agent."""

from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import Commands
from jurat_domain.agents.coding import Coder
from jurat_domain.program import Command


class AcpAgent(Coder):
    """A program that speaks the Agent Client Protocol on stdio."""

    kind: Literal["acp"]
    command: Command = Field(description="The program and its arguments. No shell reads them.")

    def commands(self) -> Commands:
        return {("command",): self.command, **super().commands()}
