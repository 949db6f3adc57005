"""Deletes an ended execution. The deletion is logged first, so a crash or a late event cannot undo it."""

from jurat_bus import subjects
from jurat_bus.erasing import count_old_deletions, erase
from jurat_bus.log import Log, now
from jurat_commands.confirmations import rounds_of, running_round
from jurat_commands.plans import plan_of
from jurat_domain.events import ExecutionDeleted, ExecutionFinished
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict


async def require_ended(log: Log, execution: str) -> ExecutionFinished:
    if finished := await log.last(subjects.execution(execution, "finished"), ExecutionFinished):
        return finished
    await plan_of(log, execution)
    raise Conflict(f"the execution '{execution}' is still running: wait for it or cancel it first")


async def delete(log: Log, key: Key, execution: str) -> list[str]:
    """Log the deletion of an execution and its confirming rounds. Return their ids, for `erase_execution`."""
    key.require("editor", "delete an execution")
    await require_ended(log, execution)
    if running := await running_round(log, execution):
        raise Conflict(f"the execution '{execution}' is being confirmed: wait, or cancel {running} first")
    await count_old_deletions(log)
    deleted = [*await rounds_of(log, execution), execution]
    for each in deleted:
        await log.append(ExecutionDeleted(at=now(), execution=each, deleted_by=key.name, counted=True))
    return deleted


async def erase_execution(log: Log, execution: str) -> None:
    """Erase the runs and the launch, which holds a copy of the scenarios. The end and the deletion stay."""
    launch = subjects.execution(execution, "launched")
    await erase(log, subjects.runs(execution, ">"))
    await erase(log, launch)
    for owner in (subjects.runs(execution, "*"), launch):
        await log.blobs.erase(owner)


async def finish_erasing(log: Log) -> None:
    """Erase what is left of all deleted executions. Their events are counted already, and could hide a loss."""
    for pattern in subjects.in_all_projects(subjects.patterns(ExecutionDeleted)):
        async for stored in log.read(pattern):
            if isinstance(stored.event, ExecutionDeleted):
                await erase_execution(log.of(stored.project), stored.event.execution)
