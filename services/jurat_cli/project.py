"""Chooses the project that a command works in."""

import os
import re
from pathlib import Path

from jurat_cli import project_option
from jurat_domain.pages import ProjectQuery
from jurat_domain.refusals import refusing_invalid
from jurat_stack.location import nearest_project_file

_PROJECT_KEY = re.compile(r"""\bproject["']?\s*:""")


def chosen_project(given_file: Path | None = None) -> str | None:
    """Take it from --project, JURAT_PROJECT, the given file or the nearest jurat.yaml, in that order."""
    if project := project_option.given or os.environ.get("JURAT_PROJECT"):
        return _valid(project)
    return _named_in(given_file) or _named_in(nearest_project_file(given_file))


def _named_in(file: Path | None) -> str | None:
    if file is None:
        return None
    from jurat_formats.documents import parse_document, read_text
    from jurat_formats.project_file import errors_in_file

    with errors_in_file(file):
        if not _PROJECT_KEY.search(text := read_text(file)):  # A large file is slow to parse.
            return None
        document = parse_document(text, is_json=file.suffix.lower() == ".json")
        project = document.get("project") if isinstance(document, dict) else None
        return None if project is None else _valid(project)


def _valid(project: object) -> str:
    with refusing_invalid():
        return ProjectQuery.model_validate({"project": project}).project
