"""Adding scenarios: from a table, from a document, or from what an agent is told."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jurat_cli.options import Json, command, connected, default_judge
from jurat_cli.output import print_one, tell

if TYPE_CHECKING:
    from jurat_client import AsyncClient
    from jurat_domain.authoring.drafts import Drafted
    from jurat_domain.authoring.tables import Cases, ReadOptions

Experiment = Annotated[str, Option(help="Add to this one. It is made if there is none.")]
Out = Annotated[Path | None, Option(help="Save nothing, and write a new project file here.")]


@command
async def import_(
    file: Annotated[Path, Argument(help="A table, another tool's file of test cases, or any text.")],
    experiment: Experiment,
    scenario: Annotated[str | None, Option(help="Add a document's evaluations to this scenario.")] = None,
    agent: Annotated[str | None, Option(help="Point the experiment at this agent too.")] = None,
    judge: Annotated[str | None, Option(help="The model that reads a document, or a table's judge.")] = None,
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
        Option(metavar="TYPE", help="Drop such assertions if they have no equivalent, and keep the weaker cases."),
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Add scenarios to an experiment from a table or a document."""
    from jurat_cli.result_files import require_new
    from jurat_domain.authoring.tables import Cases, ReadOptions, with_agent
    from jurat_domain.refusals import Refusal, refusing_invalid

    with refusing_invalid():
        options = ReadOptions(column=column or [], encoding=encoding, skip_assertion=skip_assertion or [])
    content = _read(file, options)
    if scenario and not isinstance(content, str):
        raise Refusal(f"{file} holds whole test cases, and --scenario is for a document")
    if out:
        require_new(out)
    async with connected("work" if isinstance(content, str) else "records") as client:
        made_from = await _revision(client, experiment) if out else None
        if isinstance(content, Cases):
            drafted = await client.import_cases(content, experiment=experiment, agent=agent, judge=judge, save=not out)
        elif isinstance(content, bytes):
            drafted = await client.import_table(
                file.name,
                content,
                experiment=experiment,
                agent=agent,
                judge=judge,
                save=not out,
                columns=options.roles(),
                encoding=encoding,
                skip_assertions=options.skip_assertion,
            )
        else:
            if agent and not out:
                await client.agent(agent)  # An unknown one is refused before the model is paid.
            default = default_judge()
            drafted = await client.import_document(
                content, experiment=experiment, scenario=scenario, judge=judge, default_judge=default, save=not out
            )
            drafted.experiment = with_agent(drafted.experiment, agent)
            if agent and not out:
                drafted.revision = (await client.add_agent(experiment, agent)).revision
    _conclude(drafted, {scenario} if scenario else set(drafted.added), out, made_from)
    added = f"{'Evaluations' if scenario else 'Scenarios'} added: {len(drafted.added):,}."
    print_one(drafted, as_json, lambda _: f"{added} {_next_step(drafted, out)}")


@command
async def generate(
    agent: Annotated[str, Option(help="Write them for this one: bot, bot@3 or bot@prod.")],
    experiment: Experiment,
    count: Annotated[int, Option(help="The most test cases to add.")] = 9,
    out: Out = None,
    judge: Annotated[
        str | None, Option(help="The model that writes. Default: the experiment's judge, then JURAT_JUDGE.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write ordinary, edge and out-of-scope test cases from an agent's system prompt and tools."""
    from jurat_cli.result_files import require_new

    if out:
        require_new(out)
    async with connected("work") as client:
        made_from = await _revision(client, experiment) if out else None
        drafted = await client.generate(
            agent, experiment=experiment, count=count, judge=judge, default_judge=default_judge(), save=not out
        )
    _conclude(drafted, set(drafted.added), out, made_from)
    lines = [f"{s.id}: {s.prompt}" for s in drafted.experiment.scenarios if s.id in drafted.added]
    lines.append(f"Scenarios added, for you to review: {len(drafted.added)}. {_next_step(drafted, out)}")
    print_one(drafted, as_json, lambda _: "\n".join(lines))


def _read(file: Path, options: "ReadOptions") -> "Cases | bytes | str":
    """Read a document's text, a table's bytes, or the cases of a file that needs others, which a server lacks."""
    from jurat_formats.cases import format_of, needs_folder, read_cases
    from jurat_formats.cases.values import decode_import
    from jurat_formats.documents import read_bytes
    from jurat_formats.places import blaming_place

    with blaming_place(str(file)):
        content = read_bytes(file)
        if not format_of(file.name, content, options):
            return decode_import(content, options.encoding)
        if needs_folder(file.name, content, options):
            return read_cases(file.name, content, options, file.parent) or content
        return content


async def _revision(client: "AsyncClient", experiment: str) -> int | None:
    """In a project file, it tells `apply` that the file already has what was edited until then."""
    from jurat_domain.refusals import NotFound

    with suppress(NotFound):
        return (await client.experiment(experiment)).revision
    return None


def _conclude(drafted: "Drafted", changed: set[str], out: Path | None, made_from: int | None) -> None:
    """Write the file, if one is wanted, and tell the notes, the hints on the changed scenarios, and the cost."""
    from jurat_cli.result_files import write
    from jurat_domain.authoring.save_hints import first_hints
    from jurat_domain.project import ProjectExperiment
    from jurat_formats.numbers import tokens_and_cost
    from jurat_formats.project_writer import project_text

    experiment = drafted.experiment
    if out:
        write(out, project_text(ProjectExperiment(**vars(experiment), revision=made_from)).encode())
    if drafted.columns:
        tell("Columns: " + ", ".join(f"'{column}' as {use}" for column, use in drafted.columns.items()) + ".")
    for line in drafted.notes + first_hints((experiment.id, s) for s in experiment.scenarios if s.id in changed):
        tell(line)
    if drafted.usage.tokens:
        tell(f"Used {tokens_and_cost(drafted.usage)}.")


def _next_step(drafted: "Drafted", out: Path | None) -> str:
    if out:
        return f"Wrote {out}. Next: jurat apply {out}"
    name = drafted.experiment.id
    return f"Experiment {name} is at revision {drafted.revision}. Next: jurat experiments show {name}"
