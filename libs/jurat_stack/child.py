"""Runs a child process that stops when this process dies."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any, BinaryIO, Protocol

import psutil

from jurat_domain.refusals import Unavailable

# Exec the program. A background subshell sends it signal $0 when stdin closes, as it does if this process dies.
_STOP_WITH_PARENT = 'exec 3<&0; (read -r _ <&3; kill -s "$0" $$) >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'
_MAX_LOG_BYTES = 10_000_000
STOP_SECONDS = 10


class Spawned(Protocol):
    """The part of Popen that a Child uses."""

    pid: int

    def poll(self) -> int | None: ...

    def communicate(self) -> object: ...


class Child:
    def __init__(
        self,
        name: str,
        logs: Path,
        command: Sequence[str],
        stop: signal.Signals = signal.SIGTERM,
        env: Mapping[str, str] | None = None,
        **options: Any,
    ) -> None:
        self.name = name
        self.env = dict(os.environ if env is None else env)
        self._log, self._pid_file = logs / f"{name}.log", logs / f"{name}.pid"
        self._command = ["/bin/sh", "-c", _STOP_WITH_PARENT, stop.name.removeprefix("SIG"), *command]
        self._stop_signal = stop
        self._options = options
        self._process: Spawned | None = None

    def recorded_process(self) -> psutil.Process | None:
        """Return the process in the pid file, unless it has exited or its pid was reused."""
        with suppress(FileNotFoundError, ValueError, psutil.Error):
            pid, created = self._pid_file.read_text().split()
            process = psutil.Process(int(pid))
            return process if abs(process.create_time() - float(created)) < 1 else None
        return None

    async def stop_orphan(self) -> None:
        """Stop a process left by a killed jurat command, which may still hold the home's files open."""
        if orphan := self.recorded_process():
            await self._terminate(orphan, STOP_SECONDS)

    def start(self) -> None:
        if self._process:
            self._process.communicate()
        if self._log.exists() and self._log.stat().st_size > _MAX_LOG_BYTES:
            self._log.replace(self._log.with_suffix(".old.log"))
        with self._log.open("ab") as log:
            self._process = self._spawn(log)
        with suppress(OSError, psutil.NoSuchProcess):  # The disk may be full.
            self._pid_file.write_text(f"{self._process.pid} {psutil.Process(self._process.pid).create_time()}")

    def _spawn(self, log: BinaryIO) -> Spawned:
        streams: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": log, "stderr": log}
        return subprocess.Popen(self._command, start_new_session=True, env=self.env, **streams | self._options)

    @property
    def exited(self) -> bool:
        return self._process is not None and self._process.poll() is not None

    async def listening(self, port: int) -> None:
        while not self.exited:
            with suppress(OSError):
                _, writer = await asyncio.open_connection("127.0.0.1", port)
                writer.close()
                return
            await asyncio.sleep(0.01)
        raise self.failure()

    def failure(self) -> Unavailable:
        last_lines = self._log.read_text(errors="replace").strip().splitlines()[-3:]
        return Unavailable(f"{self.name} has stopped. From {self._log}:", *last_lines)

    async def stop(self, seconds: float = STOP_SECONDS) -> None:
        """Ask the process to stop, and kill it if it has not done so in `seconds`."""
        if process := self._process:
            if process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    await self._terminate(psutil.Process(process.pid), seconds)
            process.communicate()
            self._process = None
        self._pid_file.unlink(missing_ok=True)

    async def _terminate(self, process: psutil.Process, seconds: float) -> None:
        deadline = monotonic() + seconds
        with suppress(psutil.NoSuchProcess):
            process.send_signal(self._stop_signal)
            while monotonic() < deadline:
                if process.status() == psutil.STATUS_ZOMBIE:
                    return
                await asyncio.sleep(0.005)
            process.kill()


async def stop_all(children: Iterable[Child], seconds: float = STOP_SECONDS) -> None:
    await asyncio.gather(*(child.stop(seconds) for child in children))
