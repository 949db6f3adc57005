"""Implements `jurat apply`."""

from jurat_cli.options import DEFAULT_FILE, File, Overwrite, default_judge
from jurat_cli.output import Json, print_one, tell
from jurat_cli.reading import reading
from jurat_cli.session import connected
from jurat_domain.project import Applied
from jurat_formats.project_file import errors_in_file, read_project


async def apply(file: File = DEFAULT_FILE, overwrite: Overwrite = False, as_json: Json = False) -> None:
    """Save the agents, experiments and schedules of a project file."""
    with reading(f"{file} and the files that it names"):
        request = read_project(file)
    request.overwrite = overwrite
    request.default_judge = default_judge()
    async with connected("records", file) as client:
        with errors_in_file(file, request):
            applied = await client.apply(request)
    for hint in applied.hints:
        tell(hint)
    print_one(applied, as_json, _describe)


def _describe(applied: Applied) -> str:
    saved = [(f"agent {a.id}: version {a.version}", a.changed) for a in applied.agents]
    saved += [(f"experiment {e.id}: revision {e.revision}", e.changed) for e in applied.experiments]
    saved += [(f"schedule {s.id}: {s.status}", s.changed) for s in applied.schedules]
    return "\n".join(f"{what}, {'new' if changed else 'unchanged'}" for what, changed in saved)
