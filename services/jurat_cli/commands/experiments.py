"""Implements `jurat experiments`."""

import sys
from typing import Annotated

from typer import Argument

from jurat_cli.output import Json, print_one
from jurat_cli.session import connected
from jurat_cli.tables import print_list

Id = Annotated[str, Argument(help="The experiment's id.")]


async def list_(as_json: Json = False) -> None:
    """List the saved experiments."""
    async with connected() as client:
        await print_list(client.experiments(), as_json, lambda e: vars(e) | {"agents": ", ".join(e.agents)})


async def show(id: Id, as_json: Json = False) -> None:
    """Show an experiment as it is saved."""
    from jurat_formats.project_writer import project_text  # Slow to import.

    async with connected() as client:
        print_one(await client.experiment(id), as_json, lambda experiment: project_text(experiment).rstrip())


async def export(id: Id) -> None:
    """Print an experiment as a project file, to change and apply."""
    async with connected() as client:
        sys.stdout.buffer.write((await client.export_experiment(id)).encode())
