"""Fields and helpers shared by the definitions that start a program."""

import shlex
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from jurat_domain.base import Model
from jurat_domain.scripts import module_files, module_of

Argument = Annotated[str, Field(pattern=r"^[^\x00]*$", max_length=100_000)]
Command = Annotated[
    list[Argument],
    Field(min_length=1, max_length=1000),
    BeforeValidator(lambda c: shlex.split(c) if isinstance(c, str) else c, json_schema_input_type=str | list[str]),
]
Environment = dict[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], Argument]


def _names_a_function(function: str) -> str:
    module, _, name = function.partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in f"{module}.{name}".split(".")):
        raise ValueError("must be module:function, such as app.graph:run for run() in app/graph.py")
    return function


FunctionName = Annotated[str, Field(max_length=500), AfterValidator(_names_a_function)]


def split_option(argument: str) -> tuple[str, str]:
    """Split `--config=a.yaml` into `--config=` and `a.yaml`, which may be a path."""
    option, equals, value = argument.partition("=")
    return (option + equals, value) if equals and option.startswith("-") else ("", argument)


def possible_files(command: list[str]) -> list[str]:
    """List the arguments that may be file paths, plus the possible files of a `python -m` module."""
    module = module_of(command)
    return paths_in(command) + (module_files(module, "__main__.py") if module else [])


def paths_in(command: list[str]) -> list[str]:
    return [split_option(argument)[1] for argument in command]


class Program(Model):
    env: Environment = Field(default_factory=dict, description="Values may hold ${secret:NAME}.")
    network: bool = Field(False, description="Whether it may use the network from inside the sandbox.")
    readable: list[Argument] = Field(
        default_factory=list, max_length=100, description="More paths that it may read in the sandbox."
    )
