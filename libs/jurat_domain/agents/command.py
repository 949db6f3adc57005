"""The `command` kind of agent."""

from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import AgentBase, Commands
from jurat_domain.agents.gateway import GatewayUser
from jurat_domain.program import Command


class CommandAgent(GatewayUser, AgentBase):
    """A program that reads the prompt on stdin and prints its answer or a transcript."""

    kind: Literal["command"]
    command: Command = Field(description="The program and its arguments. No shell reads them.")

    def commands(self) -> Commands:
        return {("command",): self.command}
