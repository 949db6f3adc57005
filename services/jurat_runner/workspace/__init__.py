"""Prepares the fresh folder of an attempt."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from jurat_domain.plan import Plan, Slot
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.processes import fresh_folder
from jurat_runner.workspace.commands import present_for_after, run_after, run_setup
from jurat_runner.workspace.snapshots import Snapshots


@asynccontextmanager
async def workspace(attempt: Attempt, plan: Plan, slot: Slot) -> AsyncIterator[None]:
    """Copy the files and run the `setup` commands on entry. Run the `after` commands on exit."""
    wanted = plan.experiment.workspace_of(slot.scenario)
    if not wanted and not slot.agent.definition.starts_programs:
        yield
        return
    async with fresh_folder(attempt.shared.reaper) as attempt.scratch:
        attempt.folder.mkdir()
        if not wanted:
            yield
            return
        if wanted.path or wanted.git:
            commit = plan.commits[wanted.revision] if wanted.git else None
            snapshot = await attempt.shared.singleton(Snapshots).of(wanted, commit, attempt.shared.reaper.folder())
            await asyncio.to_thread(shutil.copytree, snapshot, attempt.folder, symlinks=True, dirs_exist_ok=True)
        await run_setup(attempt, wanted)
        present = present_for_after(attempt.folder, wanted)
        try:
            yield
        except (Ended, TimeoutError) as ending:
            if not isinstance(ending, Ended) or ending.status not in ("error", "cancelled"):
                # Keep the agent's failure. An error from `after` would replace it and cause a retry.
                with suppress(Ended):
                    await run_after(attempt, wanted, present)
            raise
        await run_after(attempt, wanted, present)
