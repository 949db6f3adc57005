"""Runs programs in a container, and copies files in and out. Docker, Podman and Kubernetes differ only in `exec`."""

import asyncio
import shlex
import tarfile
import tempfile
from abc import abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Protocol
from uuid import uuid4

from jurat_domain.program import Program
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments import archives
from jurat_runner.environments.base import Environment, Spec, Started
from jurat_runner.gateway.tunnel import RELAY_SOURCE, RelayFailed, tunnel
from jurat_runner.processes import Process
from jurat_runner.streams import chunks

USER = 1000
# The shell takes its script from the first line of its input, since arguments show in `ps` and in audit logs.
SHELL = ("/bin/sh", "-c", "NEWLINE='\n'; IFS= read -r script; eval \"$script\"")
_KILL_ALL = "kill -9 -1 2>/dev/null"
_OUT_OF_MEMORY = "grep -qs '^oom_kill [1-9]' /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control"
_KILLED = 137
_CHUNK = 1 << 20
_STOP_SECONDS = 10
_COPY_SECONDS = 600


class Engine(Protocol):
    async def resolve(self, attempt: Attempt, spec: Spec) -> str:
        """Return a name for the image's present content."""

    def container(self, attempt: Attempt, spec: Spec) -> AbstractAsyncContextManager["Container"]:
        """Run a fresh container, with an empty folder at the attempt's scratch path, until the block is left."""


class Container(Environment):
    is_isolated = True
    shares_files = False

    def __init__(self, scratch: Path, spec: Spec) -> None:
        self.scratch, self.spec = scratch, spec
        self._has_network = spec.network
        self._running = 0
        self._relay: Process | None = None

    @abstractmethod
    def exec(self, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        """Run a command as USER. Its exit code is negative if the connection to it was lost."""

    @abstractmethod
    def exec_beside(self, command: Sequence[str]) -> AbstractAsyncContextManager[Process]:
        """Run a `python3` command in the container's network, where the container's programs cannot end it."""

    @abstractmethod
    async def set_network(self, allowed: bool) -> None: ...

    @abstractmethod
    async def fault(self) -> Ended | None:
        """Say why the container has stopped, if it has."""

    @asynccontextmanager
    async def reaching_gateway(self) -> AsyncIterator[None]:
        """Relay the gateway's port, if there is one, into the container."""
        async with AsyncExitStack() as stack:
            if port := self.spec.gateway_port:
                relay = await stack.enter_async_context(self.exec_beside(["python3", "-c", RELAY_SOURCE, str(port)]))
                try:
                    await stack.enter_async_context(tunnel(relay.stdout, relay.send, port))
                except RelayFailed as failure:
                    raise await self.fault() or Ended("error", str(failure)) from None
                self._relay = relay
            yield

    def variables(self) -> Mapping[str, str]:
        return {}

    @asynccontextmanager
    async def start(
        self, attempt: Attempt, program: Program, command: Sequence[str], env: Mapping[str, str]
    ) -> AsyncIterator[Started]:
        """Start a program. One that starts alone ends all the container's processes with it."""
        is_alone = not self._running
        allowed = program.network or (self._has_network and not is_alone)
        if allowed != self._has_network:
            # The agent's clock does not run during the workspace's lines.
            with nullcontext() if isinstance(program, Workspace) else attempt.clock_stopped():
                await self.set_network(allowed)
            self._has_network = allowed
        mark = self.scratch / f".started-{uuid4().hex}"
        script = self._script(attempt.working_folder, command, env, mark)
        self._running += 1
        try:
            async with self._shell(f"{script}; code=$?; {_KILL_ALL}; exit $code" if is_alone else script) as process:
                try:
                    yield Started(process, partial(self._check_exit, mark))
                    await self._check_relay()
                finally:
                    if is_alone and not process.exit_code.done():
                        with suppress(Ended, TimeoutError):
                            async with asyncio.timeout(_STOP_SECONDS):
                                await self._run(_KILL_ALL)
        finally:
            self._running -= 1

    def _script(self, folder: Path, command: Sequence[str], env: Mapping[str, str], mark: Path) -> str:
        """Give the user a home, with what `pip install` puts there on PATH, since the image's folders are root's."""
        home = self.scratch / "home"
        variables = {"HOME": str(home), "PYTHONUSERBASE": f"{home}/.local", **env}
        return "; ".join(
            (
                f"true >{_quote(mark)}",
                f"mkdir -p {_quote(home)} {_quote(folder)}",
                f'export PATH="$PATH":{_quote(home)}/.local/bin',
                *(f"export {name}={_quote(value)}" for name, value in variables.items()),
                f"cd {_quote(folder)} && (exec {' '.join(map(_quote, command))})",
            )
        )

    async def _check_exit(self, mark: Path, code: int, stderr: str) -> None:
        if code < 0 or (await self._run(f"test -e {_quote(mark)}"))[0]:
            raise await self.fault() or Ended("error", f"the connection to the container was lost. {stderr}".strip())
        if code == _KILLED and not (await self._run(_OUT_OF_MEMORY))[0]:
            raise self.out_of_memory()
        await self._check_relay()

    async def _check_relay(self) -> None:
        """An agent that has lost the way to its model is not to blame for how it ends."""
        if self._relay and self._relay.exit_code.done():
            raise await self.fault() or Ended("error", "the gateway's relay has stopped")

    def out_of_memory(self) -> Ended:
        return Ended(
            "failed", f"the container went over its memory limit of {self.spec.limits.memory.human_readable()}"
        )

    def out_of_disk(self) -> Ended:
        limit = self.spec.limits.disk.human_readable()
        return Ended("error", f"the container went over its disk limit of {limit}", final=True)

    async def has_program(self, name: str) -> bool:
        return not (await self._run(f"command -v {_quote(name)}"))[0]

    async def upload(self, path: Path) -> Path:
        there = path if path.is_relative_to(self.scratch) else self.scratch / "jurat" / path.name
        parent = _quote(there.parent)
        clear = f"{{ chmod u+wx {parent}; chmod -R u+rwX {_quote(there)}; }} 2>/dev/null; rm -rf {_quote(there)}"
        with tempfile.TemporaryFile(dir=self.scratch) as archive:
            await asyncio.to_thread(archives.pack, path, there.name, archive)
            await self._copy("into", f"{clear} && mkdir -p {parent} && tar -xf - -C {parent}", stdin=archive)
        return there

    async def download(self, path: Path) -> None:
        folder = _quote(path)
        restore = f"test -d {folder} || {{ rm -f {folder}; mkdir -p {folder}; }}; chmod -R u+rX {folder}"
        with tempfile.TemporaryFile(dir=self.scratch) as archive:
            await self._copy("out of", f"{restore}; tar -cf - -C {folder} .", stdout=archive)
            try:
                await asyncio.to_thread(archives.unpack, archive, path)
            except (tarfile.TarError, OSError, OverflowError, ValueError) as error:
                raise Ended("error", f"files cannot be copied out of the container: {error}", final=True) from None

    async def _copy(
        self, direction: str, script: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> None:
        try:
            async with asyncio.timeout(_COPY_SECONDS):
                code, stderr = await self._run(script, stdin, stdout)
        except TimeoutError:
            code, stderr = 1, f"no end within {_COPY_SECONDS} seconds"
        if code:
            failure = f"files cannot be copied {direction} the container: {stderr or 'the connection was lost'}"
            raise await self.fault() or Ended("error", failure, final=code > 0)

    async def _run(
        self, script: str, stdin: IO[bytes] | None = None, stdout: IO[bytes] | None = None
    ) -> tuple[int, str]:
        """Run a script of Jurat's own. Return its exit code and the start of its errors."""
        async with self._shell(script) as process:
            while stdin and not process.exit_code.done() and (chunk := stdin.read(_CHUNK)):
                process.send(chunk)
                while process.stdin.get_write_buffer_size() > _CHUNK and not process.exit_code.done():
                    await asyncio.sleep(0.005)
            process.stdin.close()
            errors = asyncio.ensure_future(_start_of(process.stderr))
            try:
                async for chunk in chunks(process.stdout):
                    if stdout and stdout.write(chunk) and stdout.tell() > self.spec.limits.disk:
                        raise self.out_of_disk()
                return await process.exit_code, await errors
            finally:
                errors.cancel()

    @asynccontextmanager
    async def _shell(self, script: str) -> AsyncIterator[Process]:
        async with self.exec(SHELL) as process:
            process.send(script.encode(errors="surrogateescape") + b"\n")
            yield process


def _quote(word: str | Path) -> str:
    """Quote a word for the shell, on one line."""
    return shlex.quote(str(word)).replace("\n", "'\"$NEWLINE\"'")


async def _start_of(stream: asyncio.StreamReader) -> str:
    kept = b""
    async for chunk in chunks(stream):
        kept = (kept + chunk)[:300]
    return kept.decode(errors="replace").strip()
