import sys
from typing import Annotated

from typer import Argument

from jurat_cli.options import Json, command, connected, group
from jurat_cli.output import print_list, print_one

app = group("List, show and export experiments.")

Id = Annotated[str, Argument(help="The experiment's id.")]


@app.command("list")
@command
async def list_(as_json: Json = False) -> None:
    """List the saved experiments."""
    async with connected() as client:
        await print_list(client.experiments(), as_json, lambda e: vars(e) | {"agents": ", ".join(e.agents)})


@app.command()
@command
async def show(id: Id, as_json: Json = False) -> None:
    """Show an experiment as it is saved."""
    from jurat_formats.project_writer import project_text

    async with connected() as client:
        print_one(await client.experiment(id), as_json, lambda experiment: project_text(experiment).rstrip())


@app.command()
@command
async def export(id: Id) -> None:
    """Print an experiment as a project file, to change and apply."""
    async with connected() as client:
        sys.stdout.buffer.write((await client.export_experiment(id)).encode())
