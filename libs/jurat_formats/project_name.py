"""Finds the project that a project file or a folder belongs to."""

import os
import re
from pathlib import Path

from jurat_domain.pages import ProjectQuery
from jurat_domain.refusals import refusing_invalid
from jurat_formats.homes import PROJECT_FILE

_PROJECT_KEY = re.compile(r"""(?<!# )\bproject["']?\s*:""")


def project_near(file: Path | None = None) -> str | None:
    """Return the project that the file names, or else the nearest jurat.yaml, upwards from the file or from here."""
    if file and (project := _named_in(file)):
        return project
    try:
        start = (file.parent if file else Path()).resolve()
    except FileNotFoundError:  # The working directory was deleted.
        return None
    candidates = (folder / PROJECT_FILE for folder in (start, *start.parents))
    nearest = next(filter(os.path.isfile, candidates), None)
    return _named_in(nearest) if nearest else None


def _named_in(file: Path) -> str | None:
    # Imported here, so that a command outside any project does not load them.
    from jurat_formats.documents import parse_document, read_text
    from jurat_formats.project_file import errors_in_file

    with errors_in_file(file):
        if not _PROJECT_KEY.search(text := read_text(file)):  # A large file is slow to parse.
            return None
        document = parse_document(text, is_json=file.suffix.lower() == ".json")
        project = document.get("project") if isinstance(document, dict) else None
        with refusing_invalid():
            return None if project is None else ProjectQuery.model_validate({"project": project}).project
