"""Adds `--project` to a command, and holds its value."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated

from typer import Option

_HELP = "The project to work in. Default: JURAT_PROJECT, then `project` in the nearest project file."

given: str | None = None


def add_to(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def run(project: str | None, **arguments: object) -> None:
        global given
        given = project
        command(**arguments)

    annotation = Annotated[str | None, Option(help=_HELP)]
    option = inspect.Parameter("project", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    signature = inspect.signature(command)
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), option])  # type: ignore[attr-defined]
    return run
