"""Starts an agent's program, and leaves none of its processes behind."""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import IO, Any
from uuid import uuid4

import psutil

from jurat_runner import reap

PATH_VARIABLES = (
    *("PYTHONPATH", "NODE_PATH", "JAVA_HOME", "LD_LIBRARY_PATH"),
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
)
# An allowlist, since a denylist would miss somebody's key.
_INHERITED = (
    *("PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TMPDIR", "LANG", "LC_ALL", "LC_CTYPE"),
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_VERSION", *PATH_VARIABLES),
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
)


def inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


class Reaper:
    """Runs reap.py, which kills leftover processes and deletes workspaces once the runner dies, even by SIGKILL."""

    def __init__(self) -> None:
        self.mark = uuid4().hex
        self._folder: str | None = None
        self._process: subprocess.Popen[bytes] | None = None

    def folder(self) -> str:
        """Return the workspaces' parent folder, or a new one if it was deleted. Start the reaper on first use."""
        if self._folder is None or not Path(self._folder).is_dir():
            self._folder = tempfile.mkdtemp(prefix="jurat-runs-")
            self._process = self._process or subprocess.Popen(
                [sys.executable, "-P", reap.__file__, self.mark],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env=inherited(),
                start_new_session=True,
            )
            assert self._process.stdin
            with suppress(BrokenPipeError):  # Runs can go on without the reaper.
                self._process.stdin.write(os.fsencode(self._folder) + b"\0")
        return self._folder

    def close(self) -> None:
        if self._process:
            self._process.communicate()


@asynccontextmanager
async def fresh_folder(reaper: Reaper) -> AsyncIterator[Path]:
    folder = tempfile.TemporaryDirectory(dir=reaper.folder(), ignore_cleanup_errors=True)
    try:
        yield Path(folder.name)
    finally:
        await asyncio.to_thread(folder.cleanup)


class ProcessTree:
    """Finds a program's descendants by an inherited environment variable. Create it before starting the program."""

    def __init__(self, reaper: Reaper) -> None:
        self.mark = f"{reaper.mark}-{uuid4().hex}"
        self._pids = set(psutil.pids())
        self._began = monotonic()

    @property
    def _preexisting_pids(self) -> set[int]:
        """List the pids that are older than the program. Return none after a minute, as pids get reused."""
        return self._pids if monotonic() - self._began < 60 else set()

    def kill(self, leader: int) -> None:
        descendants = []
        for pid in set(psutil.pids()) - self._preexisting_pids - {leader}:
            with suppress(psutil.Error):
                if (process := psutil.Process(pid)).ppid() == leader:
                    descendants += [process, *process.children(recursive=True)]
        reap.kill(leader, descendants)

    def kill_leftovers(self, leader: int) -> None:
        reap.kill(leader)
        reap.end_marked(self.mark, except_pids=self._preexisting_pids | {leader})


@dataclass
class Process:
    stdin: asyncio.WriteTransport
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    exit_code: asyncio.Future[int]
    """Set once the program has exited and its descendants are killed."""

    def send(self, data: bytes) -> None:
        if not self.stdin.is_closing():
            self.stdin.write(data)


@asynccontextmanager
async def started(
    reaper: Reaper,
    command: Sequence[str],
    folder: Path,
    env: Mapping[str, str],
    *pass_fds: int,
    ends_descendants: bool = True,
) -> AsyncIterator[Process]:
    """Run a program until the block is left. Raise OSError if it cannot start.

    Without `ends_descendants`, only the program is ever killed: a container engine's helpers must clean up after it.
    Uses Popen: uvloop's subprocesses get sockets for pipes, so they cannot open /dev/stdin.
    """
    loop = asyncio.get_running_loop()
    tree = ProcessTree(reaper)
    child = subprocess.Popen(
        command,
        cwd=folder,
        env={**inherited(), **env, reap.MARK: tree.mark if ends_descendants else ""},
        pass_fds=pass_fds,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )
    exit_code: asyncio.Future[int] = loop.create_future()

    def wait() -> None:
        code = child.wait()
        if ends_descendants:
            tree.kill_leftovers(child.pid)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(exit_code.set_result, code)

    threading.Thread(target=wait, daemon=True).start()
    transports: list[asyncio.BaseTransport] = []

    async def reader(pipe: IO[Any] | None) -> asyncio.StreamReader:
        stream = asyncio.StreamReader()
        transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(stream), _handed_over(pipe))
        transports.append(transport)
        return stream

    try:
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, _handed_over(child.stdin))
        transports.append(stdin)
        yield Process(stdin, await reader(child.stdout), await reader(child.stderr), asyncio.shield(exit_code))
    finally:
        if not exit_code.done():
            if ends_descendants:
                tree.kill(child.pid)
            else:
                child.kill()
            await asyncio.wait([exit_code], timeout=5)
        for transport in transports:
            transport.close()


def _handed_over(pipe: IO[Any] | None) -> IO[Any] | None:
    """Leave the closing of a pipe's descriptor to the event loop.

    uvloop closes the descriptor and then the file, by when another thread may have opened something under that number.
    """
    if pipe is None or isinstance(asyncio.get_running_loop(), asyncio.BaseEventLoop):
        return pipe
    with pipe:
        return open(os.dup(pipe.fileno()), pipe.mode, buffering=0, closefd=False)
