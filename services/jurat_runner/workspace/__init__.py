"""Prepares the fresh folder of an attempt."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from jurat_domain.custom_checks import checked_run
from jurat_domain.plan import Plan, Slot
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.checks import Checker
from jurat_runner.environments.choosing import in_container
from jurat_runner.processes import fresh_folder
from jurat_runner.workspace.commands import present_for_after, run_after, run_setup
from jurat_runner.workspace.snapshots import Snapshots


@asynccontextmanager
async def workspace(attempt: Attempt, plan: Plan, slot: Slot) -> AsyncIterator[None]:
    """Copy the files and run the `setup` commands on entry. Run custom checks, then `after`, on exit."""
    wanted = plan.experiment.workspace_of(slot.scenario)
    if not plan.has_workspace(slot) and not slot.scenario.custom_checks:
        yield
        return
    async with fresh_folder(attempt.shared.reaper) as attempt.scratch, in_container(attempt):
        attempt.folder.mkdir()
        if not wanted:
            yield
            await _check(attempt, plan, slot)
            return
        if wanted.path or wanted.git:
            commit = plan.commits[wanted.revision] if wanted.git else None
            snapshot = await attempt.shared.singleton(Snapshots).of(attempt.shared, wanted, commit)
            await asyncio.to_thread(shutil.copytree, snapshot, attempt.folder, symlinks=True, dirs_exist_ok=True)
        await attempt.environment.upload(attempt.folder)
        if wanted.setup:
            await run_setup(attempt, wanted)
            await attempt.environment.download(attempt.folder)
        present = present_for_after(attempt.folder, wanted)
        try:
            yield
        except (Ended, TimeoutError) as ending:
            if not isinstance(ending, Ended) or ending.status not in ("error", "cancelled"):
                # Keep the agent's failure. An error from `after` would replace it and cause a retry.
                with suppress(Ended):
                    await run_after(attempt, wanted, present)
            raise
        await attempt.environment.download(attempt.folder)
        await _check(attempt, plan, slot)
        await run_after(attempt, wanted, present)


async def _check(attempt: Attempt, plan: Plan, slot: Slot) -> None:
    """Run the custom checks on the workspace as the agent left it."""
    folder = str(attempt.folder) if plan.has_workspace(slot) else None
    with suppress(OSError):  # The agent may have removed the folder.
        attempt.left_no_files = folder is not None and not any(attempt.folder.iterdir())
    if checks := slot.scenario.custom_checks:
        checker = Checker(attempt, plan, checked_run(slot.scenario, attempt.record, attempt.spent, folder))
        for check in checks:
            attempt.checked[plan.check_key(slot.scenario, check)] = await checker.opinion(check)
