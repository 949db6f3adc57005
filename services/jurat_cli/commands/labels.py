"""Implements `jurat labels`."""

from typing import Annotated, Literal

from typer import Argument, Option

from jurat_cli.output import Json, print_line, print_one, tell
from jurat_cli.session import connected
from jurat_cli.tables import print_list

Evaluation = Annotated[str, Argument(help="Its id, or 'expectation'.")]


async def set_(
    run: str,
    evaluation: Evaluation,
    label: Annotated[Literal["right", "wrong"], Argument(help="What you think of the result.")],
    note: Annotated[str | None, Option(help="Why.")] = None,
    as_json: Json = False,
) -> None:
    """Label a result, in place of any earlier label. No verdict changes."""
    async with connected() as client:
        result = await client.set_label(run, evaluation, right=label == "right", note=note)
        print_one(result, as_json, lambda r: f"{r.id} {r.outcome} in {run}, and that is labelled {label}.")


async def clear(run: str, evaluation: Evaluation, as_json: Json = False) -> None:
    """Take a result's label away."""
    async with connected() as client:
        print_one(await client.clear_label(run, evaluation), as_json, lambda r: f"{r.id} now has no label in {run}.")


async def agreement(experiment: str, as_json: Json = False) -> None:
    """Count each evaluation's labels, starting with the evaluation most often wrong."""
    async with connected() as client:
        await print_list(client.agreement(experiment), as_json, lambda a: {k.replace("_", " "): v for k, v in a})


async def export(experiment: str) -> None:
    """Print the labels as a file for `jurat calibrate`. Exact checks are left out."""
    count = 0
    async with connected() as client:
        async for row in client.labelled_runs(experiment):
            print_line(row.model_dump_json(exclude_none=True))
            count += 1
    tell(f"Labelled runs exported: {count}.")
