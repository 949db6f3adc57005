"""The commands of `jurat executions` that build on an ended one, or delete it."""

from typing import Annotated

from typer import Option

from jurat_cli.commands.executions import Id, app
from jurat_cli.options import Concurrency, Json, MaxCost, Patience, command, default_judge

OtherJudge = Annotated[str | None, Option(help="Ask this model, as provider/model, every question anew.")]


def _redo_command(name: str, purpose: str) -> None:
    @app.command(name, help=f"{purpose} Makes a new execution, and exits as `jurat run` does.")
    @command
    async def redo(
        id: Id,
        judge: OtherJudge = None,
        concurrency: Concurrency = None,
        max_cost: MaxCost = None,
        patience: Patience = 60,
        as_json: Json = False,
    ) -> int:
        from jurat_cli.session import connected
        from jurat_cli.watching import heard_out, report, watch_or_cancel

        options = {"judge": judge, "concurrency": concurrency, "max_cost": max_cost, "patience": patience}
        async with connected("work") as client:
            launch = client.rejudge if name == "rejudge" else client.retry
            launched = await heard_out(launch(id, default_judge=default_judge(), **options))
            (ended,) = await watch_or_cancel(client, [launched])
            return await report(client, ended, as_json)


_redo_command("rejudge", "Put today's evaluations to the stored records, asking only the questions that changed.")
_redo_command("retry", "Redo the slots that were left unjudged.")


@app.command()
@command
async def delete(id: Id) -> None:
    """Erase an ended execution's runs, for good."""
    from jurat_cli.output import tell
    from jurat_cli.session import connected

    async with connected() as client:
        await client.delete(id)
    tell(f"The execution {id} is deleted.")
