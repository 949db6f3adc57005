"""The fresh folder of an attempt."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jurat_domain.plan import Plan, Slot
from jurat_runner.attempt import Attempt
from jurat_runner.processes import fresh_folder


@asynccontextmanager
async def workspace(attempt: Attempt, plan: Plan, slot: Slot) -> AsyncIterator[None]:
    """What happens here does not count against the agent's time."""
    if not slot.agent.definition.starts_programs:
        yield
        return
    async with fresh_folder(attempt.bench.reaper) as attempt.scratch:
        attempt.folder.mkdir()
        yield
