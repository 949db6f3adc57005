"""Prepares the fresh folder of an attempt."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from jurat_domain.custom_checks import checked_run
from jurat_domain.plan import Plan, Slot
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.checks import Checker
from jurat_runner.environments.choosing import in_container
from jurat_runner.processes import fresh_folder
from jurat_runner.workspace.after import AfterAgent
from jurat_runner.workspace.baseline import Baseline
from jurat_runner.workspace.commands import present_for_after, run_setup
from jurat_runner.workspace.hidden import VisibleSnapshots, places_to_cover
from jurat_runner.workspace.snapshots import Snapshots


@asynccontextmanager
async def workspace(attempt: Attempt, plan: Plan, slot: Slot) -> AsyncIterator[None]:
    """On entry, copy the files and run `setup`. On exit, add the diff, run custom checks, then `after`."""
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
        async with fresh_folder(attempt.shared.reaper) as private:
            after = await _prepare(attempt, plan, wanted, private)
            try:
                yield
            except (Ended, TimeoutError) as ending:
                if not isinstance(ending, Ended) or ending.status not in ("error", "cancelled"):
                    # Keep the agent's failure. An error from `after` would replace it and cause a retry.
                    with suppress(Ended):
                        await after.take_over()
                        await after.run_lines(may_repeat=False)
                raise
            await after.take_over()
            await _check(attempt, plan, slot)
            await after.run_lines(may_repeat=True)


async def _prepare(attempt: Attempt, plan: Plan, wanted: Workspace, private: Path) -> AfterAgent:
    """Copy all but the hidden paths, and run `setup`, which could otherwise leave traces of them."""
    shared = attempt.shared
    snapshot = visible = None
    if wanted.path or wanted.git:
        commit = plan.commits[wanted.revision] if wanted.git else None
        snapshot = await shared.singleton(Snapshots).of(shared, wanted, commit)
        visible = await shared.singleton(VisibleSnapshots).of(snapshot, wanted)
        await asyncio.to_thread(shutil.copytree, visible, attempt.folder, symlinks=True, dirs_exist_ok=True)
    attempt.covered = places_to_cover(wanted)
    await attempt.environment.upload(attempt.folder)
    if wanted.setup:
        await run_setup(attempt, wanted)
        await attempt.environment.download(attempt.folder)
    try:
        baseline = await asyncio.to_thread(Baseline, attempt.folder, visible, private, after_setup=bool(wanted.setup))
    except OSError as error:
        raise Ended("error", f"the workspace cannot be read after its setup: {error}") from None
    return AfterAgent(attempt, wanted, snapshot, baseline, present_for_after(attempt.folder, wanted), private)


async def _check(attempt: Attempt, plan: Plan, slot: Slot) -> None:
    """Run the custom checks on the workspace as the agent left it, with the hidden paths in place."""
    folder = str(attempt.folder) if plan.has_workspace(slot) else None
    with suppress(OSError):  # The agent may have removed the folder.
        attempt.left_no_files = folder is not None and not any(attempt.folder.iterdir())
    if checks := slot.scenario.custom_checks:
        checker = Checker(attempt, plan, checked_run(slot.scenario, attempt.record, attempt.spent, folder))
        for check in checks:
            attempt.checked[plan.check_key(slot.scenario, check)] = await checker.opinion(check)
