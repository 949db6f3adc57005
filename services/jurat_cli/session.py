"""Connects a command to the API, and starts a temporary stack if none is running."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Literal

from jurat_cli import project_option
from jurat_cli.home_wait import WaitForHome
from jurat_client import AsyncClient
from jurat_domain.refusals import Conflict
from jurat_formats.project_name import project_near
from jurat_stack.client import CommandClient
from jurat_stack.home import Home
from jurat_stack.location import home_path
from jurat_stack.running import RunningStack, running_in
from jurat_stack.stack import SERVICES, running_stack

Need = Literal["records", "scheduling", "work"]


def chosen_project(project_file: Path | None = None) -> str | None:
    return project_option.given or os.environ.get("JURAT_PROJECT") or project_near(project_file)


@asynccontextmanager
async def connected(need: Need = "records", project_file: Path | None = None) -> AsyncIterator[AsyncClient]:
    """Yield a client of JURAT_URL, else of the home's running stack, else of a new one with the needed services.

    With need='work', never share another command's temporary stack, which has its model keys and stops with it.
    """
    project = chosen_project(project_file)
    if url := os.environ.get("JURAT_URL"):
        stack = running_in(home_path(project_file)) if os.environ.get("JURAT_PROGRAMS") else None
        if stack and stack.url == url.rstrip("/"):
            _require_confinement(stack, need)
        async with CommandClient(project=project, patience=5) as client:
            yield client
        return
    home = Home(project_file)
    wait = WaitForHome(home)
    while True:
        with home.owner_lock() as owned:
            if owned:
                async with running_stack(home, SERVICES[need], lasting=False, project=project) as client:
                    yield client
                return
        with home.borrow_stack() as stack:
            if stack and _can_share(stack, need):
                _require_confinement(stack, need)
                async with CommandClient(stack.url, home.credentials.admin_key, project=project) as client:
                    yield client
                return
        await wait.pause()


def _can_share(stack: RunningStack, need: Need) -> bool:
    return stack.lasting or need == "records" or (need == "scheduling" and "scheduler" in stack.services)


def _require_confinement(stack: RunningStack, need: Need) -> None:
    """Refuse work if this shell's JURAT_PROGRAMS is `off` or `sandboxed`, and the running stack has another mode."""
    asked = os.environ.get("JURAT_PROGRAMS")
    if need == "work" and asked and asked not in (stack.programs, "unconfined"):
        raise Conflict(f"JURAT_PROGRAMS is {asked}, but `jurat up` runs with {stack.programs}: restart it with {asked}")
