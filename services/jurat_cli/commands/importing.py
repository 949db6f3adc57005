"""Adding scenarios from a table or a document."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jurat_cli.options import Json, command, default_judge

if TYPE_CHECKING:
    from jurat_client import AsyncClient
    from jurat_domain.drafts import Drafted


@command
async def import_(
    file: Annotated[Path, Argument(help="A table, another tool's file of test cases, or any text.")],
    experiment: Annotated[str, Option(help="Add to this one. It is made if there is none.")],
    scenario: Annotated[str | None, Option(help="Add a document's evaluations to this scenario.")] = None,
    agent: Annotated[str | None, Option(help="Point the experiment at this agent too.")] = None,
    judge: Annotated[str | None, Option(help="The model that reads a document, or a table's judge.")] = None,
    out: Annotated[Path | None, Option(help="Save nothing, and write a new project file here.")] = None,
    as_json: Json = False,
) -> None:
    """Add scenarios to an experiment from a table or a document."""
    from jurat_cli.result_files import require_writable, write
    from jurat_cli.session import connected
    from jurat_domain.project import ProjectExperiment
    from jurat_domain.refusals import Refusal
    from jurat_domain.tables import with_agent
    from jurat_formats.project_writer import project_text

    content = _read(file)
    if scenario and isinstance(content, bytes):
        raise Refusal(f"{file} holds whole test cases, and --scenario is for a document")
    if out:
        if out.exists():
            raise Refusal(f"{out} exists already; name another file")
        require_writable(out)
    async with connected("records" if isinstance(content, bytes) else "work") as client:
        made_from = await _revision(client, experiment) if out else None
        if isinstance(content, bytes):
            drafted = await client.import_table(
                file.name, content, experiment=experiment, agent=agent, judge=judge, save=not out
            )
        else:
            if agent and not out:
                await client.agent(agent)
            default = default_judge()
            drafted = await client.import_document(
                content, experiment=experiment, scenario=scenario, judge=judge, default_judge=default, save=not out
            )
            drafted.experiment = with_agent(drafted.experiment, agent)
            if agent and not out:
                drafted.revision = (await client.add_agent(experiment, agent)).revision
    if out:
        result = ProjectExperiment.model_validate(vars(drafted.experiment) | {"revision": made_from})
        write(out, project_text(result).encode())
    _report(drafted, scenario, out, as_json)


def _read(file: Path) -> bytes | str:
    """A table's bytes, or a document's text."""
    from jurat_domain.drafts import MAX_DOCUMENT
    from jurat_formats.cases import read_cases
    from jurat_formats.documents import decode, read_bytes
    from jurat_formats.project_file import blaming

    with blaming(file):
        content = read_bytes(file)
    # What is too long for a document in any encoding is read only once, by the server.
    if len(content) > 4 * (MAX_DOCUMENT + 1) or read_cases(file.name, content) is not None:
        return content
    with blaming(file):
        return decode(content)


async def _revision(client: "AsyncClient", experiment: str) -> int | None:
    from jurat_domain.refusals import NotFound

    try:
        return (await client.experiment(experiment)).revision
    except NotFound:
        return None


def _report(drafted: "Drafted", scenario: str | None, out: Path | None, as_json: bool) -> None:
    from jurat_cli.output import print_one, tell
    from jurat_domain.save_hints import first_hints

    name, changed = drafted.experiment.id, {scenario} if scenario else set(drafted.added)
    for line in drafted.notes + first_hints((name, s) for s in drafted.experiment.scenarios if s.id in changed):
        tell(line)
    if used := drafted.usage.tokens:
        tell(f"Used {used:,} tokens" + ("." if drafted.usage.cost is None else f", ${drafted.usage.cost:.4f}."))
    added = f"{'Evaluations' if scenario else 'Scenarios'} added: {len(drafted.added):,}."
    saved = f"Experiment {name} is at revision {drafted.revision}. Next: jurat experiments show {name}"
    print_one(drafted, as_json, lambda _: f"{added} {f'Wrote {out}. Next: jurat apply {out}' if out else saved}")
