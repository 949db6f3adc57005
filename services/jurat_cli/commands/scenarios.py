"""Implements `jurat import` and `jurat generate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jurat_cli.drafted import Experiment, Out, next_step, saved_revision, write_and_report
from jurat_cli.options import default_judge
from jurat_cli.output import Json, print_one
from jurat_cli.result_files import require_new
from jurat_cli.session import connected
from jurat_domain.authoring.tables import Cases, ReadOptions, with_agent
from jurat_domain.refusals import Refusal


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
        base_revision = await saved_revision(client, experiment) if out else None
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
    write_and_report(drafted, {scenario} if scenario else set(drafted.added), out, base_revision)
    added = f"{'Evaluations' if scenario else 'Scenarios'} added: {len(drafted.added):,}."
    print_one(drafted, as_json, lambda _: f"{added} {next_step(drafted, out)}")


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
        base_revision = await saved_revision(client, experiment) if out else None
        drafted = await client.generate(
            agent, experiment=experiment, count=count, judge=judge, default_judge=default_judge(), save=not out
        )
    write_and_report(drafted, set(drafted.added), out, base_revision)
    lines = [f"{s.id}: {s.prompt}" for s in drafted.experiment.scenarios if s.id in drafted.added]
    lines.append(f"Scenarios added, for you to review: {len(drafted.added)}. {next_step(drafted, out)}")
    print_one(drafted, as_json, lambda _: "\n".join(lines))
