"""Implements `jurat runs`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jurat_cli.drafted import Experiment, Out, next_step, saved_revision, write_and_report
from jurat_cli.options import Concurrency, Judge, Patience, default_judge
from jurat_cli.output import Json, for_people, print_json, print_one, tell
from jurat_cli.reading import reading
from jurat_cli.report import print_run
from jurat_cli.result_files import require_new
from jurat_cli.session import connected
from jurat_cli.tables import Row, print_list
from jurat_cli.watching import defer_interrupt, watch_and_report
from jurat_domain.authoring.promotions import Promoted
from jurat_domain.exchange.imports import ImportRequest
from jurat_domain.record import Step, is_unobserved, quotable, ran_by_jurat
from jurat_domain.text import shorten

Id = Annotated[str, Argument(help="The run's id.")]


async def show(id: Id, as_json: Json = False) -> None:
    """Show a run's verdict and each evaluation's result."""
    async with connected() as client:
        run = await client.run(id)
    if for_people(as_json):
        print_run(run)
    else:
        print_json(run)


async def events(id: Id, as_json: Json = False) -> None:
    """List a run's steps. A terminal shows them shortened, and JSON in full."""
    async with connected() as client:
        await print_list(client.record(id), as_json, _step_row)


def _step_row(step: Step) -> Row:
    kind = "tool error" if step.type == "tool_result" and step.is_error else step.type.replace("_", " ")
    if is_unobserved(step):
        kind = "claimed tool call"
    return {"type": f"Jurat's {kind}" if ran_by_jurat(step) else kind, "text": shorten(quotable(step))}


async def import_(
    files: Annotated[list[Path], Argument(help="Transcripts in any known format, or folders of them.")],
    experiment: Annotated[str, Option()],
    scenario: Annotated[str, Option(help="Judge by this scenario's evaluations.")],
    agent: Annotated[str, Option(help="Who made the runs: bot, bot@3 or bot@prod.")],
    revision: Annotated[str | None, Option(help="The agent's revision. A new one makes a new version.")] = None,
    concurrency: Concurrency = None,
    judge: Judge = None,
    patience: Patience = 60,
    as_json: Json = False,
) -> int:
    """Judge recorded runs as one execution. The nth run is repetition n. Exits as `jurat run` does."""
    from jurat_cli.transcript_files import TranscriptFiles  # Slow to import.

    with reading("the transcripts"):
        transcripts = TranscriptFiles(files)
    request = ImportRequest(
        experiment=experiment,
        scenario=scenario,
        agent=agent,
        revision=revision,
        concurrency=concurrency,
        judge=judge,
        default_judge=default_judge(),
        patience=patience,
    )
    async with connected("work") as client:
        launched = await defer_interrupt(client.import_runs(request, transcripts))
        return await watch_and_report(client, launched, as_json)


async def promote(
    id: Id,
    experiment: Experiment,
    evaluation: Annotated[
        list[str] | None, Option(help="Keep this evaluation. Repeat it for each. Default: those that failed.")
    ] = None,
    agent: Annotated[str | None, Option(help="Add this agent to the experiment.")] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Make a regression test of a run: a scenario with its user's messages and the evaluations that it failed."""
    if out:
        require_new(out)
    async with connected() as client:
        base_revision = await saved_revision(client, experiment) if out else None
        promoted = await client.promote(
            id, experiment=experiment, evaluations=evaluation or (), agent=agent, save=not out
        )
    write_and_report(promoted, set(promoted.added), out, base_revision)
    if out:
        for folder in sorted(_project_folders(promoted) - {out.resolve().parent}):
            tell(f"Move {out} to {folder} before you apply it: its workspaces or checks are found from there.")
    outcome = "Added the scenario" if promoted.added else "The experiment already has the scenario"
    print_one(promoted, as_json, lambda _: f"{outcome} {promoted.scenario}. {next_step(promoted, out)}")


def _project_folders(promoted: Promoted) -> set[Path]:
    """List the folders that the experiment's paths are relative to."""
    workspaces = [workspace.pinned for _, workspace in promoted.experiment.workspaces()]
    return {Path(pin.root) for pin in [*workspaces, *promoted.experiment.check_sources.values()] if pin}
