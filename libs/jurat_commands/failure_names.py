"""Records the kinds into which a model sorted the judge's reasons."""

import asyncio
from collections.abc import Sequence

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.deletions import erase_execution
from jurat_domain.events import ReasonNamed
from jurat_domain.failures.causes import cause_of
from jurat_domain.failures.naming import SortedReasons
from jurat_domain.plan import split_run_id
from jurat_domain.run import Run


async def save_names(log: Log, runs: Sequence[Run], answer: SortedReasons, model: str) -> None:
    """Append an event for each sorted reason. `runs` has the run that each reason came from."""
    events = []
    for index, kind in answer.kinds.items():
        execution, slot = split_run_id(runs[index].run_id)
        reason = cause_of(runs[index]).key
        events.append(ReasonNamed(at=now(), execution=execution, slot=slot, reason=reason, kind=kind, model=model))
    if events:
        events[0].usage = answer.usage
    await asyncio.gather(*(_append(log, event) for event in events))


async def _append(log: Log, event: ReasonNamed) -> None:
    _, sequence = await log.last_with_sequence(subjects.of(event), ReasonNamed)
    await log.append(event, after=sequence)
    # If the execution was deleted while the model worked, erase the name just written.
    if await log.is_deleted(event.execution):
        await erase_execution(log, event.execution)
