"""Keeps a running stack's processes alive, and pauses its work while the disk is full."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from time import monotonic

from jurat_domain.refusals import Unavailable
from jurat_stack import disk
from jurat_stack.child import Child, stop_all
from jurat_stack.home import Home
from jurat_stack.nats import Nats
from jurat_stack.notices import notify, waiting_for
from jurat_stack.running import RunningStack

_MAX_PAUSES_CAUSED_BY_RUNS = 3


class Supervisor:
    def __init__(self, home: Home, nats: Nats, postgres: Child, core: Child, workers: list[Child]) -> None:
        self._home = home
        self._nats = nats
        self._servers = [nats, postgres]
        self._core = core
        self._workers = workers
        self._exits: deque[float] = deque(maxlen=8)
        self._pauses_caused_by_runs = 0
        self._announced: RunningStack | None = None

    @property
    def _children(self) -> list[Child]:
        return [*self._servers, self._core, *self._workers]

    def announce(self, stack: RunningStack | None) -> None:
        """Offer the stack to other commands, or with None withdraw it."""
        self._announced = stack
        if not self._home.was_moved():
            self._home.set_running(stack)

    async def stop_workers(self) -> None:
        """Stop the workers for good, and go on supervising the rest."""
        workers, self._workers = self._workers, []
        with waiting_for("the workers to stop"):
            await stop_all(workers)

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        """Supervise during the block. If the stack cannot go on, cancel the block and raise the cause."""

        async def watch_or_cancel() -> None:
            try:
                await self._watch()
            except Exception:
                scope.reschedule(0)
                raise

        watcher = asyncio.create_task(watch_or_cancel())
        try:
            async with asyncio.timeout(None) as scope:
                yield
        finally:
            watcher.cancel()
            await asyncio.wait([watcher])
            if not watcher.cancelled():
                watcher.result()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(0.2)
            self._require_home()
            if disk.is_low(self._home.path) or self._nats.ran_out_of_space():
                await self._pause()
            self._restart_exited()
            if self._announced and not self._home.running():
                notify(f"{self._home.path}/stack.json was missing or invalid, and is written again")
                self._home.set_running(self._announced)

    def _require_home(self) -> None:
        if self._home.was_moved():
            raise Unavailable(f"{self._home.path} was moved or deleted, so its stack has stopped: start it again")

    def _restart_exited(self) -> None:
        for child in self._children:
            if child.exited:
                self._exits.append(monotonic())
                if len(self._exits) == self._exits.maxlen and self._exits[-1] - self._exits[0] < 30:
                    raise child.failure()
                child.start()

    async def _pause(self) -> None:
        """Stop the workers until there is space. Then restart everything: NATS takes no writes after a failed one."""
        path = self._home.path
        notify(f"the disk of {path} is full or nearly so. Work is paused until {disk.NEEDED // disk.MB} MB are free")
        was_low = disk.is_low(path)
        await stop_all(self._workers, seconds=5)
        # Stopping the workers deletes their workspaces.
        if was_low and not disk.is_low(path):
            self._pauses_caused_by_runs += 1
        else:
            self._pauses_caused_by_runs = 0
        await self._wait_for_space()
        await self._core.stop(seconds=2)
        await stop_all(self._servers)
        await self._wait_for_space()
        for worker in self._workers:
            worker.env["JURAT_DISK_FULL_UNTIL"] = datetime.now(UTC).isoformat()
        for child in self._children:
            child.start()
        self._exits.clear()
        if self._pauses_caused_by_runs == _MAX_PAUSES_CAUSED_BY_RUNS:
            raise Unavailable(f"the runs themselves keep filling the disk of {path}: add space, or lower `concurrency`")
        notify("the disk has space again, and work goes on")

    async def _wait_for_space(self) -> None:
        while True:
            self._require_home()
            if disk.free_bytes(self._home.path) >= disk.NEEDED:
                return
            await asyncio.sleep(0.2)
