"""Calls a Python check in the user's interpreter."""

from pydantic import JsonValue

from jurat_domain.checks.custom import Part, PythonCheck
from jurat_domain.custom_checks import CheckedRun, WorkspaceGone
from jurat_formats.check_sources import first_unpinned
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.python.channel import Function
from jurat_runner.drivers.python.warm import process_of


async def call_function(
    check: PythonCheck, host: Attempt, run: CheckedRun, workspace_is_gone: bool
) -> tuple[JsonValue, list[Part]]:
    """Return what the function returned, and the parts of the run that it read."""
    function = Function(
        role="check",
        name=check.python,
        python=check.interpreter,
        lists_sources=True,
        env=check.env,
        network=check.network,
        readable=check.readable,
    )
    async with process_of(function, host) as (channel, _):
        channel.send({"run": run.model_dump(), "with": check.arguments, "workspace_is_gone": workspace_is_gone})
        reply = await channel.receive()
    if workspace_is_gone and "workspace" in reply.read:
        raise WorkspaceGone
    paths = [] if check.sources else reply.used.paths
    if host.sources and (name := first_unpinned(host.sources, reply.used.modules, paths)):
        raise Ended("error", f"it uses {name}, which is not pinned: list it in the check's `sources`", halts=True)
    return reply.returned, reply.read
