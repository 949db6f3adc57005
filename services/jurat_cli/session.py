"""Finding the server that a command talks to."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Literal

from jurat_cli.output import tell
from jurat_client import AsyncClient
from jurat_domain.refusals import Conflict
from jurat_stack.home import Home, RunningStack
from jurat_stack.stack import SERVICES, running_stack

Need = Literal["records", "scheduling", "work"]


@asynccontextmanager
async def connected(need: Need = "records") -> AsyncIterator[AsyncClient]:
    """JURAT_URL, else the stack that runs for JURAT_HOME, else one with just the services that are needed.

    Work never goes to a stack that another command has started for itself, with its own keys and lifetime.
    """
    if url := os.environ.get("JURAT_URL"):
        if os.environ.get("JURAT_PROGRAMS") and (stack := Home().running()) and stack.url == url.rstrip("/"):
            _require_as_confined(stack, need)
        async with AsyncClient(patience=5) as client:
            yield client
        return
    home, told = Home(), False
    while True:
        with home.owning() as owned:
            if owned:
                async with running_stack(home, SERVICES[need], lasting=False) as client:
                    yield client
                return
        with home.visiting() as stack:
            if stack and (
                stack.lasting or need == "records" or (need == "scheduling" and "scheduler" in stack.services)
            ):
                _require_as_confined(stack, need)
                async with AsyncClient(stack.url, home.credentials.admin_key) as client:
                    yield client
                return
        if stack and not told:
            tell(f"Waiting for another jurat command (process {stack.pid}) that is using {home.path}.")
            told = True
        await asyncio.sleep(0.05)


def _require_as_confined(stack: RunningStack, need: Need) -> None:
    """A running stack keeps its own settings, and this is one that must not go unheeded."""
    asked = os.environ.get("JURAT_PROGRAMS")
    if need == "work" and asked and asked not in (stack.programs, "unconfined"):
        raise Conflict(f"JURAT_PROGRAMS is {asked}, but `jurat up` runs with {stack.programs}: restart it with {asked}")
