"""Starts the worker, and exchanges lines of JSON with it."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from jurat_domain.checks.custom import Part
from jurat_domain.program import Program
from jurat_domain.record import Transcript
from jurat_formats.transcripts import read_value
from jurat_formats.transcripts.reading import transcript_of
from jurat_llm.models import Models
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.programs import exited, resolved, running
from jurat_runner.reported_costs import priced, usage_by_model
from jurat_runner.streams import bounded, chunks, lines

IMPORT_SECONDS = 120
_WORKER = Path(__file__).with_name("worker")


class Function(Program):
    """A function of the user's, and how to run it."""

    role: Literal["agent", "check"]
    name: str
    python: str | None
    lists_sources: bool = False


class Module(BaseModel):
    parameters: list[str] = []
    forkable: bool = False
    files: dict[str, int] = {}
    """The ctime of each path that the import read, or 0 if the path was missing."""


class UsedFiles(BaseModel):
    modules: list[str] = []
    paths: list[str] = []


class Reply(BaseModel):
    module: Module = Module()
    pid: int | None = None
    text: str = ""
    returned: Any = None
    fault: Literal["agent", "provider", "setup"] | None = None
    exit_code: int | None = None
    read: list[Part] = []
    used: UsedFiles = UsedFiles()

    def transcript(self) -> Transcript:
        return transcript_of(read_value(self.returned))

    def priced_transcript(self, models: Models) -> Transcript:
        by_model = usage_by_model(self.returned)
        return priced(self.transcript(), by_model, models)


class Channel:
    def __init__(
        self,
        attempt: Attempt,
        reader: asyncio.StreamReader,
        write: Callable[[bytes], None],
        explain_eof: Callable[[], Awaitable[Ended]],
    ) -> None:
        self._attempt, self._write, self._explain_eof = attempt, write, explain_eof
        self.lines = lines(bounded(chunks(reader), "the function returned"))
        self.last_reply_size = 0

    def send(self, message: object) -> None:
        self._write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Reply:
        if (line := await anext(self.lines, None)) is None:
            raise await self._explain_eof()
        self.last_reply_size = len(line)
        try:
            reply = Reply.model_validate_json(line)
        except ValidationError:
            raise Ended("failed", "the function's reply is cut off, broken or nested too deeply") from None
        if reply.exit_code is not None:
            raise exited(reply.exit_code)
        if reply.fault:
            # Mask before shortening, which could cut a secret in half.
            headline, _, trace = self._attempt.shared.secrets.mask(reply.text).partition("\n")
            message = f"{headline[:300]}\n{trace[-1200:]}".strip()
            raise Ended("failed" if reply.fault == "agent" else "error", message, halts=reply.fault == "setup")
        return reply


@asynccontextmanager
async def imported(function: Function, attempt: Attempt, *socket: str) -> AsyncIterator[tuple[Channel, Module]]:
    """Start a worker that imports the function. Given a socket path, the worker forks for each connection."""
    active = attempt.environment.variables().get("VIRTUAL_ENV")
    python = resolved([function.python or (f"{active}/bin/python" if active else "python3")], attempt)
    root = attempt.sources.root if attempt.sources else ""
    command = [*python, str(await attempt.environment.upload(_WORKER)), function.role, function.name, root, *socket]
    program = function.model_copy(update={"readable": [*function.readable, str(_WORKER)]})

    async with AsyncExitStack() as stack:
        with attempt.clock_stopped():
            try:
                worker = await stack.enter_async_context(running(attempt, program, command))
                channel = Channel(attempt, worker.process.stdout, worker.process.send, worker.explain_eof)
                async with asyncio.timeout(IMPORT_SECONDS):
                    module = (await channel.receive()).module
            except TimeoutError:
                raise Ended("error", f"{function.name} takes over {IMPORT_SECONDS} s to import", halts=True) from None
            except Ended as ended:
                sees_only_listed = attempt.environment.is_isolated and function.lists_sources
                hint = " In the sandbox, list its other modules in `sources`." if sees_only_listed else ""
                raise Ended("error", f"{function.name} cannot be imported: {ended}{hint}", halts=True) from None
        yield channel, module
