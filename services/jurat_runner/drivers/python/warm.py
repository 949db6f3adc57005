"""A process for each agent version that has paid for the import, and forks a child for each attempt."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace

from jurat_domain.agents.python import PythonAgent
from jurat_domain.versions import agent_digest
from jurat_runner import reap
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.python.channel import Channel, imported
from jurat_runner.drivers.python.worker.reads import changed_at
from jurat_runner.processes import Offspring, fresh_folder

IDLE_SECONDS = 60


class Warm:
    def __init__(self, agent: PythonAgent, attempt: Attempt) -> None:
        self.users = 0
        self.idle: asyncio.TimerHandle | None = None
        self.ready = asyncio.Event()
        self.life = asyncio.create_task(self._live(agent, attempt))

    async def _live(self, agent: PythonAgent, first: Attempt) -> None:
        """It outlives the attempt that starts it, so it has a folder and a clock of its own."""
        host = replace(first, run_id="", record=[], deadline=asyncio.Timeout(None))
        try:
            async with fresh_folder(host.shared.reaper) as host.scratch:
                host.folder.mkdir()
                self._socket = str(host.scratch / "fork")
                async with imported(agent, host, self._socket) as (channel, self.module):
                    self.ready.set()
                    # One that cannot fork has exited. That finding is kept for as long as the process would be.
                    await (anext(channel.lines, None) if self.module.forkable else asyncio.Future[None]())
        finally:
            self.ready.set()

    @property
    def current(self) -> bool:
        """The import may have read files that are not among the version's sources."""
        if self.life.done() or self.life.cancelling():
            return False
        files = self.module.files if self.ready.is_set() else {}
        return all(changed_at(name) == changed for name, changed in files.items())

    @asynccontextmanager
    async def fork(self, attempt: Attempt) -> AsyncIterator[Channel]:
        """Leaving the block ends the child and all that it has started."""
        offspring, pid = Offspring(attempt.shared.reaper), None
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket)
        except OSError:
            self.life.cancel()
            raise await _gone() from None
        try:
            channel = Channel(attempt, reader, writer.write, _gone)
            pid = (await channel.receive()).pid
            env = {"JURAT_RUN_ID": attempt.run_id, reap.MARK: offspring.mark}
            channel.send({"folder": str(attempt.folder), "env": env})
            yield channel
        except ConnectionError:
            raise await _gone() from None
        finally:
            writer.transport.abort()
            if pid:
                await asyncio.to_thread(_end, offspring, pid)


async def _gone() -> Ended:
    return Ended("error", "the process that had imported the function has ended")


def _end(offspring: Offspring, pid: int) -> None:
    offspring.kill(pid)
    offspring.sweep(pid)


class WarmProcesses:
    def __init__(self) -> None:
        self._newest: dict[tuple[str, str | None], Warm] = {}
        self._lives: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def lease(self, agent: PythonAgent, attempt: Attempt) -> AsyncIterator[Warm]:
        key = agent_digest(agent, attempt.sources), attempt.sources.root if attempt.sources else None
        if not ((warm := self._newest.get(key)) and warm.current):
            self._newest = {other: kept for other, kept in self._newest.items() if not kept.life.done()}
            self._newest[key] = warm = Warm(agent, attempt)
            self._lives.add(warm.life)
            warm.life.add_done_callback(self._lives.discard)
        warm.users += 1
        if warm.idle:
            warm.idle.cancel()
        try:
            with attempt.clock_stopped():
                await warm.ready.wait()
            if warm.life.done():
                warm.life.result()
            yield warm
        finally:
            warm.users -= 1
            if not warm.users:
                warm.idle = asyncio.get_running_loop().call_later(IDLE_SECONDS, warm.life.cancel)

    async def aclose(self) -> None:
        for life in self._lives:
            life.cancel()
        await asyncio.gather(*self._lives, return_exceptions=True)
