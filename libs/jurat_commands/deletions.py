"""Deletes an ended execution. The deletion is logged first, so a crash or a late event cannot undo it."""

from jurat_bus import subjects
from jurat_bus.erasing import erase
from jurat_bus.log import Log, now
from jurat_commands.confirmations import rounds_of, running_round
from jurat_commands.plans import plan_of
from jurat_domain.events import ExecutionDeleted, ExecutionFinished
from jurat_domain.keys import Key
from jurat_domain.refusals import Conflict, NotFound


async def require_ended(log: Log, execution: str) -> ExecutionFinished:
    if finished := await log.last(subjects.execution(execution, "finished"), ExecutionFinished):
        return finished
    await plan_of(log, execution)
    raise Conflict(f"the execution '{execution}' is still running: wait for it or cancel it first")


async def require_not_deleted(log: Log, execution: str) -> None:
    if await log.is_deleted(execution):
        raise NotFound(f"the execution '{execution}' was deleted")


async def delete(log: Log, key: Key, execution: str) -> None:
    key.require("editor", "delete an execution")
    await require_ended(log, execution)
    if running := await running_round(log, execution):
        raise Conflict(f"the execution '{execution}' is being confirmed: wait, or cancel {running} first")
    for each in [*await rounds_of(log, execution), execution]:
        await log.append(ExecutionDeleted(at=now(), execution=each, deleted_by=key.name))
        await erase_runs(log, each)


async def erase_runs(log: Log, execution: str) -> None:
    await log.blobs.erase(subjects.runs(execution, "*"))
    await erase(log, subjects.runs(execution, ">"))
