"""Connects to the engine that JURAT_CONTAINERS names."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import cast

from jurat_runner.attempt import Ended, Shared
from jurat_runner.environments.container import Engine
from jurat_runner.environments.docker import PROGRAMS, Docker


class _Connection:
    def __init__(self) -> None:
        self.engine: Engine | None = None
        self.lock = asyncio.Lock()


async def engine_of(shared: Shared) -> Engine:
    """Return the runner's engine, connecting on first use."""
    connection = shared.singleton(_Connection)
    async with connection.lock:
        connection.engine = connection.engine or await _connect(shared)
        return connection.engine


async def connect_early(shared: Shared) -> None:
    """Connect before any run needs it, so that abandoned pods are removed. A run will report a failure."""
    with suppress(Ended):
        await engine_of(shared)


async def _connect(shared: Shared) -> Engine:
    match shared.settings.containers:
        case "off":
            raise Ended("error", "this runner starts no containers: its operator can set JURAT_CONTAINERS", halts=True)
        case "kubernetes":
            # The client takes a second to import.
            module = await asyncio.to_thread(import_module, "jurat_runner.environments.kubernetes.cluster")
            return cast(Engine, await shared.closing.enter_async_context(module.connected(shared.settings)))
        case name:
            return await Docker.first_working(PROGRAMS[name], shared.reaper)
