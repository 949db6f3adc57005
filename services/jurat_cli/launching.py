"""Reads a project file, and saves and launches it."""

from pathlib import Path

from jurat_cli.output import tell
from jurat_cli.reading import reading
from jurat_cli.watching import defer_interrupt
from jurat_client import AsyncClient
from jurat_domain.execution import Execution
from jurat_domain.project import ApplyRequest
from jurat_formats.project_file import errors_in_file, read_project


def read_request(file: Path, overwrite: bool = False) -> ApplyRequest:
    with reading(f"{file} and the files that it names"):
        request = read_project(file)
    request.overwrite = overwrite
    return request


async def apply_and_launch(client: AsyncClient, file: Path, request: ApplyRequest) -> list[Execution]:
    """Send the request that was read from the file, print its hints and notes, and return its executions."""
    with errors_in_file(file, request):
        applied = await defer_interrupt(client.apply(request))
    for line in applied.hints + applied.notes:
        tell(line)
    return applied.executions
