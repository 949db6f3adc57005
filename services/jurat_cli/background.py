"""Lets a process run a project on behalf of another program, which may call the work off."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from threading import Thread

from jurat_cli.options import RUN_PATIENCE, default_judge
from jurat_cli.session import connected
from jurat_client import AsyncClient
from jurat_client.transport import validated
from jurat_domain.project import ProjectLaunch


def with_defaults(launch: ProjectLaunch) -> ProjectLaunch:
    """Fill the options that are not set as `jurat run` does. Load the project's `.env` first."""
    defaults = {"default_judge": default_judge(), "patience": os.environ.get("JURAT_PATIENCE") or RUN_PATIENCE}
    return validated(ProjectLaunch, **defaults | launch.model_dump(exclude_unset=True))


@asynccontextmanager
async def connected_until(wait_for_cancel: Callable[[], None], project_file: Path) -> AsyncIterator[AsyncClient]:
    """Connect as `jurat run` does, and act as on Ctrl-C when `wait_for_cancel` returns in its thread.

    A cancel is ignored after a real Ctrl-C, and once the block has ended, so that it never breaks off the clean-up.
    """
    loop, task = asyncio.get_running_loop(), asyncio.current_task()
    is_working = True

    def cancel() -> None:
        if task and is_working and not task.cancelling():
            task.cancel()

    def wait_and_cancel() -> None:
        wait_for_cancel()
        with suppress(RuntimeError):  # The loop is closed by now.
            loop.call_soon_threadsafe(cancel)

    Thread(target=wait_and_cancel, daemon=True).start()
    async with connected("work", project_file) as client:
        try:
            yield client
        finally:
            is_working = False
