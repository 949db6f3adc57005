import shlex
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from jurat_domain.agents.base import AgentBase

Argument = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=100_000)]
Command = Annotated[
    list[Argument],
    Field(min_length=1, max_length=1000),
    BeforeValidator(lambda c: shlex.split(c) if isinstance(c, str) else c, json_schema_input_type=str | list[str]),
]
Environment = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Argument]


def split_option(argument: str) -> tuple[str, str]:
    """Set what may be a path apart: `--config=a.yaml` is `--config=` and `a.yaml`."""
    option, equals, value = argument.partition("=")
    return (option + equals, value) if equals and option.startswith("-") else ("", argument)


class CommandAgent(AgentBase):
    """A program that reads the prompt on stdin and prints its answer or a transcript."""

    kind: Literal["command"]
    command: Command = Field(description="The program and its arguments. No shell reads them.")
    env: Environment = Field({}, description="Values may hold ${secret:NAME}.")

    def named_files(self) -> list[str]:
        return [split_option(argument)[1] for argument in self.command]
