from typing import Annotated

from typer import Argument

from jurat_cli.options import Json, command, group

app = group("Read single runs.")

Id = Annotated[str, Argument(help="The run's id.")]


@app.command()
@command
async def show(id: Id, as_json: Json = False) -> None:
    """Show a run's verdict and each evaluation's result."""
    from jurat_cli.output import for_people, print_one
    from jurat_cli.session import connected

    async with connected() as client:
        run = await client.run(id)
    if for_people(as_json):
        from jurat_cli.report import print_run

        print_run(run)
    else:
        print_one(run, True, str)


@app.command()
@command
async def events(id: Id, as_json: Json = False) -> None:
    """List a run's record. A terminal gets the start of each step, and JSON all of it."""
    from jurat_cli.output import print_list
    from jurat_cli.session import connected
    from jurat_domain.record import quotable
    from jurat_domain.text import shorten

    async with connected() as client:
        await print_list(
            client.record(id),
            as_json,
            lambda step: {
                "type": "tool error" if step.type == "tool_result" and step.is_error else step.type.replace("_", " "),
                "text": shorten(quotable(step)),
            },
        )
