"""Implements `jurat lint`."""

from typing import Annotated

from typer import Option

from jurat_cli.options import DEFAULT_FILE, File
from jurat_cli.output import Json, for_people, print_json_list, print_line
from jurat_domain.authoring.lint import ExperimentHint, lint
from jurat_formats.project_file import read_project


async def lint_(
    file: File = DEFAULT_FILE,
    strict: Annotated[
        bool, Option("--strict", help="Exit 1 if there is a hint, other than the offer of an exact check.")
    ] = False,
    as_json: Json = False,
) -> int:
    """Flag evaluations that will tell little, and suggest repairs. Needs no server and no model."""
    hints: list[ExperimentHint] = []
    for experiment in read_project(file, fetch_cards=False).experiments:
        hints += [ExperimentHint(experiment=experiment.id, **vars(hint)) for hint in lint(experiment)]
    if for_people(as_json):
        print_line("\n".join(map(str, hints)) or "No hints.")
    else:
        print_json_list(hints)
    return 1 if strict and any(hint.is_fault for hint in hints) else 0
