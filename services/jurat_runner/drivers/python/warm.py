"""Imports each version of a function once, in a "warm" process, and forks that process for each attempt."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from jurat_domain.base import digest
from jurat_runner import reap
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.python.channel import Channel, Function, imported
from jurat_runner.drivers.python.worker.reads import ctime_or_0
from jurat_runner.processes import ProcessTree, fresh_folder

IDLE_SECONDS = 60


class Warm:
    def __init__(self, function: Function, attempt: Attempt) -> None:
        self.users = 0
        self.idle: asyncio.TimerHandle | None = None
        self.ready = asyncio.Event()
        self.task = asyncio.create_task(self._run(function, attempt))

    async def _run(self, function: Function, first: Attempt) -> None:
        """Run the process with a folder and a clock of its own, as it outlives the attempt that starts it."""
        host = replace(first, run_id="", record=[], deadline=asyncio.Timeout(None))
        try:
            async with fresh_folder(host.shared.reaper) as host.scratch:
                host.folder.mkdir()
                self._socket = str(host.scratch / "fork")
                async with imported(function, host, self._socket) as (channel, self.module):
                    self.ready.set()
                    # If the worker cannot fork, it has exited. Keep this task alive so that `lease` caches that fact.
                    await (anext(channel.lines, None) if self.module.forkable else asyncio.Future[None]())
        finally:
            self.ready.set()

    @property
    def is_current(self) -> bool:
        if self.task.done() or self.task.cancelling():
            return False
        files = self.module.files if self.ready.is_set() else {}
        return all(ctime_or_0(name) == changed for name, changed in files.items())

    @asynccontextmanager
    async def fork(self, attempt: Attempt) -> AsyncIterator[Channel]:
        """Fork a child. Leaving the block kills the child and its descendants."""
        tree = ProcessTree(attempt.shared.reaper)
        pid = None
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket)
        except OSError:
            self.task.cancel()
            raise await _warm_process_ended() from None
        try:
            channel = Channel(attempt, reader, writer.write, _warm_process_ended)
            pid = (await channel.receive()).pid
            env = {"JURAT_RUN_ID": attempt.run_id, reap.MARK: tree.mark}
            channel.send({"folder": str(attempt.working_folder), "env": env})
            yield channel
        except ConnectionError:
            raise await _warm_process_ended() from None
        finally:
            writer.transport.abort()
            if pid:
                await asyncio.to_thread(_kill_all, tree, pid)


async def _warm_process_ended() -> Ended:
    return Ended("error", "the process that had imported the function has ended")


def _kill_all(tree: ProcessTree, pid: int) -> None:
    tree.kill(pid)
    tree.kill_leftovers(pid)


class WarmProcesses:
    def __init__(self) -> None:
        self._newest: dict[str, Warm] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lease(self, function: Function, attempt: Attempt) -> AsyncIterator[Warm]:
        key = digest(function, attempt.sources)
        warm = self._newest.get(key)
        if not warm or not warm.is_current:
            self._newest = {other: kept for other, kept in self._newest.items() if not kept.task.done()}
            self._newest[key] = warm = Warm(function, attempt)
            self._tasks.add(warm.task)
            warm.task.add_done_callback(self._tasks.discard)
        warm.users += 1
        if warm.idle:
            warm.idle.cancel()
        try:
            with attempt.clock_stopped():
                await warm.ready.wait()
            if warm.task.done():
                warm.task.result()
            yield warm
        finally:
            warm.users -= 1
            if not warm.users:
                warm.idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, warm.task.cancel)

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


@asynccontextmanager
async def process_of(function: Function, attempt: Attempt) -> AsyncIterator[tuple[Channel, list[str]]]:
    """Yield a channel to a new process that has imported the function, and the function's parameters."""
    # Fork only when unconfined: forks of one process cannot be sandboxed from each other.
    # Nor with a gateway: a client that is made on import would hold the first attempt's address and key.
    if not attempt.environment.is_isolated and not attempt.gateway:
        async with attempt.shared.singleton(WarmProcesses).lease(function, attempt) as warm:
            if warm.module.forkable:
                async with warm.fork(attempt) as channel:
                    yield channel, warm.module.parameters
                return
    async with imported(function, attempt) as (channel, module):
        yield channel, module.parameters
