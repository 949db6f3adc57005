from typing import Annotated

from typer import Option

from jurat_cli.commands.project import DEFAULT_FILE, File
from jurat_cli.options import Json, command
from jurat_cli.output import for_people, print_json_list, print_line


@command
async def lint(
    file: File = DEFAULT_FILE,
    strict: Annotated[bool, Option("--strict", help="Exit 1 if there is a hint.")] = False,
    as_json: Json = False,
) -> int:
    """Flag evaluations that will tell little, and suggest repairs. Needs no server and no model."""
    from jurat_domain.authoring.lint import ExperimentHint, lint
    from jurat_formats.project_file import read_project

    hints = [ExperimentHint(experiment=e.id, **vars(hint)) for e in read_project(file).experiments for hint in lint(e)]
    if for_people(as_json):
        print_line("\n".join(map(str, hints)) or "No hints.")
    else:
        print_json_list(hints)
    return int(strict and bool(hints))
