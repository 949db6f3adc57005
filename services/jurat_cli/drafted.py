"""Reports on the scenarios that a command added, and writes them to a file for `--out`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from jurat_cli.output import tell
from jurat_cli.result_files import require_new, write
from jurat_client import AsyncClient
from jurat_domain.authoring.drafts import Drafted
from jurat_domain.authoring.save_hints import capped_lint_hints
from jurat_domain.project import ProjectExperiment
from jurat_domain.refusals import NotFound
from jurat_formats.numbers import tokens_and_cost
from jurat_formats.project_writer import project_text

Experiment = Annotated[str, Option(help="The experiment to add to or create.")]
Out = Annotated[Path | None, Option(help="Save nothing, and write a new project file here.")]


async def saved_revision(client: AsyncClient, experiment: str) -> int | None:
    """Return the saved revision, if any. --out records it, so that `jurat apply` can detect later edits."""
    with suppress(NotFound):
        return (await client.experiment(experiment)).revision
    return None


def write_and_report(drafted: Drafted, changed: set[str], out: Path | None, base_revision: int | None) -> None:
    experiment = drafted.experiment
    if out:
        require_new(out)  # Again, since it may have appeared while the command worked.
        write(out, project_text(ProjectExperiment(**vars(experiment), revision=base_revision)).encode())
    if drafted.columns:
        tell("Columns: " + ", ".join(f"'{column}' as {use}" for column, use in drafted.columns.items()) + ".")
    for line in drafted.notes + capped_lint_hints((experiment.id, s) for s in experiment.scenarios if s.id in changed):
        tell(line)
    if drafted.usage.tokens:
        tell(f"Used {tokens_and_cost(drafted.usage)}.")


def next_step(drafted: Drafted, out: Path | None) -> str:
    if out:
        return f"Wrote {out}. Next: jurat apply {out}"
    name = drafted.experiment.id
    return f"Experiment {name} is at revision {drafted.revision}. Next: jurat experiments show {name}"
