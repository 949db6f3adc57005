"""Implements `jurat import` and `jurat generate`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jurat_cli.options import default_judge
from jurat_cli.output import Json, print_one, tell
from jurat_cli.result_files import require_new, write
from jurat_cli.session import connected
from jurat_client import AsyncClient
from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.save_hints import capped_lint_hints
from jurat_domain.authoring.tables import Cases, ReadOptions, with_agent
from jurat_domain.project import ProjectExperiment
from jurat_domain.refusals import NotFound, Refusal
from jurat_formats.numbers import tokens_and_cost
from jurat_formats.project_writer import project_text

Experiment = Annotated[str, Option(help="The experiment to add to or create.")]
Out = Annotated[Path | None, Option(help="Save nothing, and write a new project file here.")]


async def import_(
    file: Annotated[Path, Argument(help="A table, another tool's file of test cases, or any text.")],
    experiment: Experiment,
    scenario: Annotated[str | None, Option(help="Add a document's evaluations to this scenario.")] = None,
    agent: Annotated[str | None, Option(help="Add this agent to the experiment.")] = None,
    judge: Annotated[
        str | None, Option(help="The model that drafts from a document, or judges a table's runs.")
    ] = None,
    column: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN=ROLE",
            help="Say what a column holds: ask=prompt, right=expectation, old=unused. Repeat it for each.",
        ),
    ] = None,
    encoding: Annotated[str | None, Option(help="Such as cp1252 or shift_jis. Default: UTF-8 or UTF-16.")] = None,
    skip_assertion: Annotated[
        list[str] | None,
        Option(metavar="TYPE", help="Drop assertions of this type that have no equivalent, or that are code or cost."),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Add scenarios to an experiment from a table or a document."""
    from jurat_cli.case_files import read_import  # Slow to import.

    options = ReadOptions(column=column or [], encoding=encoding, skip_assertion=skip_assertion or [])
    content = read_import(file, options)
    if scenario and not isinstance(content, str):
        raise Refusal(f"{file} holds whole test cases, and --scenario is for a document")
    if out:
        require_new(out)
    target: dict[str, Any] = {"experiment": experiment, "judge": judge, "save": not out}
    needs_model = isinstance(content, str)  # Text is a document, from which a model drafts the scenarios.
    async with connected("work" if needs_model else "records") as client:
        base_revision = await _revision(client, experiment) if out else None
        if isinstance(content, Cases):
            drafted = await client.import_cases(content, agent=agent, **target)
        elif isinstance(content, bytes):
            drafted = await client.import_table(
                file.name,
                content,
                agent=agent,
                columns=options.roles(),
                encoding=encoding,
                skip_assertions=options.skip_assertion,
                **target,
            )
        else:
            if agent and not out:
                await client.agent(agent)  # Refuse an unknown agent before paying for the model.
            drafted = await client.import_document(content, scenario=scenario, default_judge=default_judge(), **target)
            drafted.experiment = with_agent(drafted.experiment, agent)
            if agent and not out:
                drafted.revision = (await client.add_agent(experiment, agent)).revision
    _write_and_report(drafted, {scenario} if scenario else set(drafted.added), out, base_revision)
    added = f"{'Evaluations' if scenario else 'Scenarios'} added: {len(drafted.added):,}."
    print_one(drafted, as_json, lambda _: f"{added} {_next_step(drafted, out)}")


async def generate(
    agent: Annotated[str, Option(help="The agent to test: bot, bot@3 or bot@prod.")],
    experiment: Experiment,
    count: Annotated[int, Option(help="The most test cases to add.")] = 9,
    out: Out = None,
    judge: Annotated[
        str | None, Option(help="The model that writes. Default: the experiment's judge, then JURAT_JUDGE.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write ordinary, edge and out-of-scope test cases from an agent's system prompt and tools."""
    if out:
        require_new(out)
    async with connected("work") as client:
        base_revision = await _revision(client, experiment) if out else None
        drafted = await client.generate(
            agent, experiment=experiment, count=count, judge=judge, default_judge=default_judge(), save=not out
        )
    _write_and_report(drafted, set(drafted.added), out, base_revision)
    lines = [f"{s.id}: {s.prompt}" for s in drafted.experiment.scenarios if s.id in drafted.added]
    lines.append(f"Scenarios added, for you to review: {len(drafted.added)}. {_next_step(drafted, out)}")
    print_one(drafted, as_json, lambda _: "\n".join(lines))


async def _revision(client: AsyncClient, experiment: str) -> int | None:
    """Return the saved revision, if any. --out records it, so that `jurat apply` can detect later edits."""
    with suppress(NotFound):
        return (await client.experiment(experiment)).revision
    return None


def _write_and_report(drafted: Drafted, changed: set[str], out: Path | None, base_revision: int | None) -> None:
    experiment = drafted.experiment
    if out:
        write(out, project_text(ProjectExperiment(**vars(experiment), revision=base_revision)).encode())
    if drafted.columns:
        tell("Columns: " + ", ".join(f"'{column}' as {use}" for column, use in drafted.columns.items()) + ".")
    for line in drafted.notes + capped_lint_hints((experiment.id, s) for s in experiment.scenarios if s.id in changed):
        tell(line)
    if drafted.usage.tokens:
        tell(f"Used {tokens_and_cost(drafted.usage)}.")


def _next_step(drafted: Drafted, out: Path | None) -> str:
    if out:
        return f"Wrote {out}. Next: jurat apply {out}"
    name = drafted.experiment.id
    return f"Experiment {name} is at revision {drafted.revision}. Next: jurat experiments show {name}"
