"""Checks that are the user's own code. The runner runs them."""

from typing import Literal, get_args

from pydantic import ConfigDict, Field

from jurat_domain.base import JsonObject, Name, Seconds, digest
from jurat_domain.checks.base import CheckBase
from jurat_domain.program import Argument, Command, FunctionName, Program

Part = Literal["answer", "steps", "tool_calls", "workspace"]
"""The parts of a run that may be missing. What a check reads decides whether its pass can stand."""


class CustomCheck(Program, CheckBase):
    model_config = ConfigDict(serialize_by_alias=True)

    arguments: JsonObject = Field(default_factory=dict, alias="with", description="Values for the check.")
    sources: list[Name] = Field(
        default_factory=list,
        max_length=100,
        description="Files or patterns to pin with its code, in place of the data files that it names.",
    )
    time_limit: Seconds = 60

    @property
    def code_key(self) -> str:
        """The key of its files in `Experiment.check_sources`."""
        raise NotImplementedError


class PythonCheck(CustomCheck):
    """A function that takes the run, and `with` as keywords."""

    python: FunctionName = Field(description="As module:function, such as checks:amount.")
    interpreter: Argument | None = Field(
        None, description="By default that of the active virtual environment, or else python3."
    )

    @property
    def module(self) -> str:
        return self.python.partition(":")[0]

    @property
    def code_key(self) -> str:
        return " ".join([self.module, *self.sources])


class ProgramCheck(CustomCheck):
    """A program that reads the run as JSON on stdin, and prints its result as JSON."""

    program: Command
    reads: list[Part] = Field(list(get_args(Part)), description="The parts of the run that it is given.")

    @property
    def code_key(self) -> str:
        return digest([*self.program], [*self.sources])[:16]
