"""Holds `--project`, which may stand before or after a command's name."""

HELP = "The project to work in. Default: JURAT_PROJECT, then `project` in the nearest project file."

given: str | None = None


def remember(project: str | None) -> None:
    global given
    given = project or given
