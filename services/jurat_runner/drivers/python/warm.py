"""A process for each agent version that has paid for the import, and forks a child for each attempt."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import psutil

from jurat_domain.agents.python import PythonAgent
from jurat_domain.versions import agent_digest
from jurat_runner import reap
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.drivers.python.channel import Channel, imported
from jurat_runner.processes import fresh_folder
from jurat_runner.programs import TRY_AGAIN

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
            async with fresh_folder(host.bench.reaper) as host.scratch:
                host.folder.mkdir()
                self._socket = str(host.scratch / "fork")
                async with imported(agent, host, self._socket) as (channel, self.module):
                    self.ready.set()
                    # One that cannot fork has exited. That finding is kept for as long as the process would be.
                    await (channel.reader.read() if self.module.forkable else asyncio.Future[bytes]())
        finally:
            self.ready.set()

    @property
    def current(self) -> bool:
        """The module may import files that are not among the version's sources."""
        if self.life.done() or self.life.cancelling():
            return False
        try:
            files = self.module.files if self.ready.is_set() else {}
            return all(Path(name).stat().st_ctime_ns == changed for name, changed in files.items())
        except OSError:
            return False

    @asynccontextmanager
    async def fork(self, attempt: Attempt) -> AsyncIterator[Channel]:
        """Leaving the block ends the child and all that it has started."""
        mark, before, pid = f"{attempt.bench.reaper.mark}-{uuid4().hex}", set(psutil.pids()), None
        try:
            reader, writer = await asyncio.open_unix_connection(self._socket)
        except OSError:
            self.life.cancel()
            raise await _death(None) from None
        try:
            channel = Channel(attempt, reader, writer.write, _death)
            pid = (await channel.receive()).pid
            channel.send({"folder": str(attempt.folder), "env": {"JURAT_RUN_ID": attempt.run_id, reap.MARK: mark}})
            yield channel
        except ConnectionError:
            raise await _death(None) from None
        finally:
            writer.transport.abort()
            if pid:
                await asyncio.to_thread(_end, pid, mark, before)


async def _death(code: int | None) -> Ended:
    if code is None:
        return Ended("error", "the process that had imported the function has ended")
    how = f"exited with code {code}" if code >= 0 else f"was killed: {signal.strsignal(-code)}"
    return Ended("error" if code == TRY_AGAIN else "failed", f"the function's process {how}")


def _end(pid: int, mark: str, before: set[int]) -> None:
    below = []
    # Only new processes are looked at: a walk over all of them would take longer than the rest of the run.
    for new in set(psutil.pids()) - before - {pid}:
        with suppress(psutil.Error):
            if (process := psutil.Process(new)).ppid() == pid:
                below += [process, *process.children(recursive=True)]
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, signal.SIGKILL)
    for process in below:
        with suppress(psutil.Error):
            process.kill()
    reap.end_marked(mark, spare=before | {pid})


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
