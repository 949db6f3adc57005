"""Starting the worker, and exchanging lines of JSON with it."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from jurat_domain.agents.python import PythonAgent
from jurat_domain.limits import MAX_BYTES
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.programs import resolved, running

IMPORT_SECONDS = 120
_WORKER = Path(__file__).with_name("worker")


class Module(BaseModel):
    """What the import has shown."""

    parameters: list[str] = []
    forkable: bool = False
    files: dict[str, int] = {}
    """The project's own that were loaded, each with the time of its last change."""


class Reply(BaseModel):
    module: Module = Module()
    pid: int | None = None
    text: str = ""
    messages: list[dict[str, Any]] = []
    usages: list[Any] = []
    fault: Literal["agent", "provider", "setup"] | None = None
    exit_code: int | None = None


@dataclass
class Channel:
    attempt: Attempt
    reader: asyncio.StreamReader
    write: Callable[[bytes], None]
    death: Callable[[int | None], Awaitable[Ended]]
    """Explains an end without a reply, given the exit code if that is known."""
    _unread: bytearray = field(default_factory=bytearray)

    def send(self, message: object) -> None:
        self.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Reply:
        try:
            reply = Reply.model_validate_json(await self._line())
        except ValidationError:
            raise Ended("failed", "the function's reply is cut off, broken or nested too deeply") from None
        if reply.exit_code is not None:
            raise await self.death(reply.exit_code)
        if reply.fault:
            # Masked first, since the cut may fall inside a secret.
            headline, _, trace = self.attempt.bench.secrets.mask(reply.text).partition("\n")
            message = f"{headline[:300]}\n{trace[-1200:]}".strip()
            raise Ended("failed" if reply.fault == "agent" else "error", message, halts=reply.fault == "setup")
        return reply

    async def _line(self) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            if (searched := len(self._unread)) > MAX_BYTES:
                raise Ended("failed", f"the function returned more than the limit of {MAX_BYTES // 1_000_000} MB")
            if not (chunk := await self.reader.read(1 << 20)):
                raise await self.death(None)
            self._unread += chunk
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        return line


@asynccontextmanager
async def imported(agent: PythonAgent, attempt: Attempt, *socket: str) -> AsyncIterator[tuple[Channel, Module]]:
    """A process that has the function. Given a socket, it forks for each connection instead of taking turns itself."""
    active = os.environ.get("VIRTUAL_ENV")
    python = resolved([agent.python or (f"{active}/bin/python" if active else "python3")], attempt)
    command = [*python, str(_WORKER), agent.function, attempt.sources.root if attempt.sources else "", *socket]
    program = agent.model_copy(update={"readable": [*agent.readable, str(_WORKER)]})

    async def death(_: int | None) -> Ended:
        return worker.failure(await worker.process.exit_code)

    async with AsyncExitStack() as stack:
        with attempt.clock_stopped():
            try:
                worker = await stack.enter_async_context(running(attempt, program, command))
                channel = Channel(attempt, worker.process.stdout, worker.process.send, death)
                async with asyncio.timeout(IMPORT_SECONDS):
                    module = (await channel.receive()).module
            except TimeoutError:
                raise Ended("error", f"{agent.function} takes over {IMPORT_SECONDS} s to import", halts=True) from None
            except Ended as ended:
                hint = " In the sandbox, list its other modules in `sources`." * (
                    attempt.bench.settings.programs == "sandboxed"
                )
                raise Ended("error", f"{agent.function} cannot be imported: {ended}{hint}", halts=True) from None
        yield channel, module
