"""Runs a program for an attempt: in its environment and folder, and with its secrets."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from jurat_domain.program import Program, split_option
from jurat_domain.scripts import commands_in, module_files, module_of, script_of
from jurat_formats.named_paths import local_path
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.environments.base import Started
from jurat_runner.not_found import find_missing, missing_package
from jurat_runner.processes import Process
from jurat_runner.streams import bounded, chunks

_EX_TEMPFAIL = 75
_STDERR_TAIL_BYTES = 64 * 1024
_LINGER_SECONDS = 5


@dataclass
class Running:
    attempt: Attempt
    process: Process
    stderr_tail: bytearray
    _stderr_reader: asyncio.Task[None]
    _started: Started
    _command: Sequence[str]

    def printed(self) -> AsyncIterator[bytes]:
        return bounded(chunks(self.process.stdout), "the program printed")

    async def communicate(self, stdin: bytes, stdout: bytearray) -> int:
        """Return the exit code. Append the output to `stdout`, so that the caller has it even after a timeout."""

        async def keep_output() -> None:
            async for chunk in self.printed():
                stdout.extend(chunk)

        self.process.send(stdin)
        self.process.stdin.close()
        reader = asyncio.create_task(keep_output())
        try:
            endings: list[asyncio.Future[Any]] = [reader, self.process.exit_code]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            if reader.done():
                reader.result()
            code = await self.process.exit_code
            # Limit the wait: a child that was not killed may hold the pipes open for ever.
            done, _ = await asyncio.wait([reader, self._stderr_reader], timeout=_LINGER_SECONDS)
            for task in done:
                task.result()
            await self._check_exit(code)
            return code
        finally:
            reader.cancel()

    async def explain_eof(self) -> Ended:
        done, _ = await asyncio.wait([self.process.exit_code], timeout=_LINGER_SECONDS)
        if not done:
            return Ended("failed", "the program closed its output before it answered")
        code = self.process.exit_code.result()
        try:
            await self._check_exit(code)
        except Ended as ended:
            return ended
        return self.failure(code)

    def stderr(self) -> str:
        return self.attempt.shared.secrets.mask(self.stderr_tail.decode(errors="replace")).strip()[-1500:]

    async def _check_exit(self, code: int) -> None:
        if code and self._started.check_exit:
            await self._started.check_exit(code, self.stderr())

    def failure(self, code: int) -> Ended:
        if self.attempt.environment.is_isolated and code - 128 in signal.valid_signals():
            code = 128 - code  # Bubblewrap and containers report signal N as 128 + N.
        stderr = self.stderr()
        is_shell_line = self._command[0].endswith("sh") and len(self._command) > 2 and self._command[1] == "-c"
        commands = commands_in(self._command[2]) if is_shell_line else [self._command]
        # Blame the setup only in the first turn. Later, the agent may have removed the file itself.
        is_first_turn = sum(step.type == "user" for step in self.attempt.record) <= 1
        if is_first_turn and find_missing(commands, code, stderr):
            return Ended("error", f"the program cannot start. {stderr}", final=True)
        sources = self.attempt.sources
        if is_first_turn and sources and sources.bundle and (package := missing_package(sources.files, stderr)):
            advice = "Installed packages are not sent with the sources: install it where the program runs"
            return Ended("error", f"the program cannot import {package}. {advice}. {stderr}", final=True)
        return exited(code, stderr)


def exited(code: int, stderr: str = "") -> Ended:
    how = f"exited with code {code}" if code >= 0 else f"was killed: {signal.strsignal(-code)}"
    return Ended("error" if code == _EX_TEMPFAIL else "failed", f"the program {how}. {stderr}".strip())


def resolved(command: Sequence[str], attempt: Attempt) -> list[str]:
    """Fill a command's secrets, and make its project paths absolute."""

    def absolute(argument: str) -> str:
        option, name = split_option(argument)
        path = attempt.sources and local_path(attempt.sources.root, name)
        return f"{option}{path}" if path else argument

    ready = [attempt.shared.secrets.fill(absolute(argument)) for argument in command]
    script = script_of(ready) if ready and attempt.environment.shares_files else None
    if script and not os.path.exists(attempt.working_folder / script):  # noqa: PTH110
        raise Ended("error", f"{ready[0]} cannot start: there is no {script}", final=True)
    return ready


def module_path(command: Sequence[str], attempt: Attempt, env: Mapping[str, str]) -> dict[str, str]:
    """If the command is `python -m` with a project module, return the PYTHONPATH that finds the module."""
    module, root = module_of(command), attempt.sources and attempt.sources.root
    if not module or not root or not any(local_path(root, name) for name in module_files(module, "__main__.py")):
        return {}
    given = {**attempt.environment.variables(), **env}.get("PYTHONPATH")
    return {"PYTHONPATH": os.pathsep.join(filter(None, (given, root, f"{root}/src")))}


@asynccontextmanager
async def running(
    attempt: Attempt, program: Program, command: Sequence[str], more_env: Mapping[str, str] | None = None
) -> AsyncIterator[Running]:
    shared = attempt.shared
    errors = bytearray()
    env = {"JURAT_RUN_ID": attempt.run_id, **(more_env or {}), **shared.secrets.fill_env(program.env)}
    env |= module_path(command, attempt, env)

    async def keep_last_errors(process: Process) -> None:
        async for chunk in chunks(process.stderr):
            errors.extend(chunk)
            del errors[:-_STDERR_TAIL_BYTES]

    async with AsyncExitStack() as stack:
        try:
            started = await stack.enter_async_context(attempt.environment.start(attempt, program, command, env))
        except OSError as error:
            raise Ended("error", f"{command[0]} cannot start: {error.strerror}") from None
        stderr_reader = asyncio.create_task(keep_last_errors(started.process))
        stack.callback(stderr_reader.cancel)
        yield Running(attempt, started.process, errors, stderr_reader, started, command)
