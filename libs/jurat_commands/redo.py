"""Rejudges or retries an ended execution."""

from typing import Literal

from jurat_bus.log import Log
from jurat_commands import deletions, experiments, launches
from jurat_commands.plans import plan_of, require_not_deleted
from jurat_domain.execution import Execution
from jurat_domain.keys import Key
from jurat_domain.redo import RedoOptions, plan_rejudge, plan_retry


async def redo(
    log: Log, key: Key, execution: str, kind: Literal["rejudge", "retry"], options: RedoOptions
) -> Execution:
    key.require("editor", f"{kind} an execution")
    await require_not_deleted(log, execution)
    ended, plan = await deletions.require_ended(log, execution), await plan_of(log, execution)
    if kind == "retry":
        child = plan_retry(ended, plan, options)
    else:
        child = plan_rejudge(ended, plan, await experiments.current(log, plan.experiment.id), options)
    return await launches.start(log, key, child, launches.execution_id())
