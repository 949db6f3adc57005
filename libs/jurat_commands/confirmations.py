"""Re-runs an execution's suspected regressions. Each round of re-runs is an execution of its own."""

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_commands import launches
from jurat_commands.plans import plan_of
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.confirming import plan_first_round
from jurat_domain.execution import Execution
from jurat_domain.keys import Key


def round_id(execution: str, number: int) -> str:
    return launches.execution_id("confirm", execution, str(number))


async def rounds_of(log: Log, execution: str) -> list[str]:
    ids: list[str] = []
    while await log.was_launched(following := round_id(execution, len(ids) + 1)):
        ids.append(following)
    return ids


async def running_round(log: Log, execution: str) -> str | None:
    """Return the running round's id. A round launches the next before finishing, so None means that all ended."""
    number = max(1, len(await rounds_of(log, execution)))
    while await log.was_launched(current := round_id(execution, number)):
        if not await log.has(subjects.execution(current, "finished")):
            return current
        number += 1
    return None


async def confirm(
    log: Log, key: Key, execution: Execution, comparison: Comparison, max_cost: float | None
) -> str | None:
    """Return the running round's id, or else launch a round if anything is left to confirm."""
    key.require("editor", "confirm an execution")
    if running := await running_round(log, execution.id):
        return running
    if not comparison.to_confirm:
        return None
    number = len(await rounds_of(log, execution.id)) + 1
    plan = plan_first_round(await plan_of(log, execution.id), execution, comparison, number, max_cost)
    return (await launches.start(log, key, plan, round_id(execution.id, number))).id
