from pathlib import Path
from typing import Annotated

from typer import Option

from jurat_cli.options import Json, command, default_judge


@command
async def generate(
    agent: Annotated[str, Option(help="Write them for this one: bot, bot@3 or bot@prod.")],
    experiment: Annotated[str, Option(help="Add them to this one. It is made if there is none.")],
    count: Annotated[int, Option(help="The most test cases to add.")] = 9,
    out: Annotated[Path | None, Option(help="Write a new project file, and save nothing.")] = None,
    judge: Annotated[
        str | None, Option(help="The model that writes. Default: the experiment's judge, then JURAT_JUDGE.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write ordinary, edge and out-of-scope test cases from an agent's system prompt and tools."""
    from contextlib import suppress

    from jurat_cli import result_files
    from jurat_cli.output import print_one, tell
    from jurat_cli.session import connected
    from jurat_domain.experiment import ExperimentRevision
    from jurat_domain.lint import lint_scenario
    from jurat_domain.refusals import NotFound, Refusal
    from jurat_formats.project_writer import project_text

    if out:
        if out.exists():
            raise Refusal(f"{out} exists already: give --out a new file")
        result_files.require_writable(out)
    base, default = None, default_judge()
    async with connected("work") as client:
        with suppress(NotFound):
            base = (await client.experiment(experiment)).revision if out else None
        drafted = await client.generate(
            agent, experiment=experiment, count=count, judge=judge, default_judge=default, save=out is None
        )
    if out:
        # The revision tells `apply` that the file already has what was edited until then.
        whole = ExperimentRevision(**vars(drafted.experiment), revision=base) if base else drafted.experiment
        result_files.write(out, project_text(whole).encode())
    new = [scenario for scenario in drafted.experiment.scenarios if scenario.id in drafted.added]
    for note in [*drafted.notes, *(hint for scenario in new for hint in lint_scenario(scenario))]:
        tell(str(note))
    cost = "" if drafted.usage.cost is None else f" (${drafted.usage.cost:.4f})"
    lines = [f"{s.id}: {s.prompt}" for s in new]
    place = f"Written to {out}" if out else f"Saved in revision {drafted.revision} of {experiment}"
    lines.append(f"{place}: {len(drafted.added)} new, for {drafted.usage.tokens:,} tokens{cost}. Review them.")
    print_one(drafted, as_json, lambda _: "\n".join(lines))
