"""`jurat executions compare`."""

from typing import Annotated

from typer import Argument, Option

from jurat_cli.commands.executions import app
from jurat_cli.options import Json, command

Agent = Annotated[str | None, Option(help="Only this agent of that side: bot, bot@3 or bot@prod.")]


@app.command()
@command
async def compare(
    base: Annotated[str, Argument(help="The execution to compare with.")],
    new: Annotated[str | None, Argument(help="Leave it out to compare the agents of BASE with each other.")] = None,
    base_agent: Agent = None,
    new_agent: Agent = None,
    as_json: Json = False,
) -> int:
    """Tell whether NEW did worse or better. Exits 1 for regressed, and 3 when too much is unjudged to tell."""
    from jurat_cli.comparison_report import comparison_exit_code, print_comparison
    from jurat_cli.output import for_people, print_one
    from jurat_cli.session import connected

    async with connected() as client:
        comparison = await client.compare(base, new, base_agent=base_agent, new_agent=new_agent)
    if for_people(as_json):
        print_comparison(comparison)
    else:
        print_one(comparison, True, str)
    return comparison_exit_code(comparison)
