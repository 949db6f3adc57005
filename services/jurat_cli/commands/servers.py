"""Implements `jurat serve`."""

from importlib import import_module
from typing import Annotated

import typer
from typer import Argument, Option

from jurat_bus import shell
from jurat_bus.settings import Settings
from jurat_cli.invocation import BAD_INPUT
from jurat_cli.output import tell

SERVICES = ("api", "importer", "judge", "notifier", "projector", "runner", "scheduler", "verdict")


class _RunnerSettings(Settings):
    programs: str = ""


def serve(
    services: Annotated[list[str], Argument(help=f"One or more of: {', '.join(SERVICES)}.")],
    embedded: Annotated[bool, Option("--embedded", hidden=True)] = False,
) -> None:
    """Run a service against JURAT_NATS_URL and JURAT_POSTGRES_URL."""
    if unknown := set(services) - set(SERVICES):
        raise typer.BadParameter(f"'{min(unknown)}' is not one of {', '.join(SERVICES)}")
    try:
        if "runner" in services and not embedded and _RunnerSettings().programs == "unconfined":
            raise shell.BadSettings("JURAT_PROGRAMS: a server starts programs only in the sandbox: use 'sandboxed'")
        shell.serve({name: import_module(f"jurat_{name}.app").serve for name in services}, embedded)
    except shell.BadSettings as error:
        tell(f"jurat: {error}")
        raise typer.Exit(BAD_INPUT) from None
