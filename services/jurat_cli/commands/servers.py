"""Implements `jurat serve`."""

from typing import Annotated

import typer
from typer import Argument

from jurat_bus import shell
from jurat_bus.settings import Settings
from jurat_cli.invocation import BAD_INPUT
from jurat_cli.output import tell

SERVICES = ("api", "importer", "judge", "notifier", "projector", "runner", "scheduler", "verdict")


class _RunnerSettings(Settings):
    programs: str = ""


def serve(
    services: Annotated[list[str], Argument(help=f"One or more of: {', '.join(SERVICES)}.")],
) -> None:
    """Run a service against JURAT_NATS_URL and JURAT_POSTGRES_URL."""
    if unknown := set(services) - set(SERVICES):
        raise typer.BadParameter(f"'{min(unknown)}' is not one of {', '.join(SERVICES)}")
    try:
        if "runner" in services and _RunnerSettings().programs == "unconfined":
            raise shell.BadSettings("JURAT_PROGRAMS: a server starts programs only in the sandbox: use 'sandboxed'")
        shell.serve(shell.load(services))
    except shell.BadSettings as error:
        tell(f"jurat: {error}")
        raise typer.Exit(BAD_INPUT) from None
