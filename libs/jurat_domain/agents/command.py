from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import AgentBase
from jurat_domain.program import Command, Program, paths_in


class CommandAgent(Program, AgentBase):
    """A program that reads the prompt on stdin and prints its answer or a transcript."""

    kind: Literal["command"]
    command: Command = Field(description="The program and its arguments. No shell reads them.")

    def named_files(self) -> list[str]:
        return paths_in(self.command)
