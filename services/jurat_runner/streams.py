"""Reads what an agent sends, up to the size limit, as chunks, lines or server-sent events."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable
from io import StringIO

from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import Transcript
from jurat_runner.attempt import Attempt, Ended

_MIN_BYTES_FOR_THREAD = 10_000


class TooLarge(Ended):
    def __init__(self, sender: str) -> None:
        super().__init__("failed", f"{sender} more than the limit of {MAX_BYTES // 1_000_000} MB")


async def chunks(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await reader.read(1 << 20):
        yield chunk


async def bounded(source: AsyncIterable[bytes], sender: str) -> AsyncIterator[bytes]:
    """`sender` starts the TooLarge message, as in "the program printed"."""
    size = 0
    async for chunk in source:
        size += len(chunk)
        if size > MAX_BYTES:
            raise TooLarge(sender)
        yield chunk


async def lines(source: AsyncIterable[bytes]) -> AsyncIterator[str]:
    held, after_cr = bytearray(), False
    async for chunk in source:
        for piece in (chunk.removeprefix(b"\n") if after_cr else chunk).splitlines(keepends=True):
            held += piece
            if piece.endswith((b"\n", b"\r")):
                yield _text(held)
                held.clear()
        after_cr = chunk.endswith(b"\r")
    if held:
        yield _text(held)


def _text(line: bytearray) -> str:
    return line.decode(errors="replace").removeprefix("\ufeff").rstrip("\r\n")


async def server_sent_events(source: AsyncIterator[str]) -> AsyncIterator[tuple[str, str]]:
    """Yield each event's name and data. Keep a line with no known field as data."""
    name, data = "", StringIO()
    async for line in source:
        field, _, value = line.partition(":")
        if field == "event":
            name = value.strip()
        elif field == "data":
            data.write(value.removeprefix(" ") + "\n")
        elif not line:
            if data.tell():
                yield name, data.getvalue()[:-1]
            name, data = "", StringIO()
        elif field not in ("", "id", "retry"):
            data.write(line + "\n")
    if data.tell():
        yield name, data.getvalue()[:-1]


async def add_parsed(attempt: Attempt, parse: Callable[[], Transcript], size: int) -> None:
    """Record the result of `parse`, off the agent's clock. Parse large output in a thread to keep heartbeats going."""
    with attempt.clock_stopped():
        if size < _MIN_BYTES_FOR_THREAD:
            attempt.add(parse())
            return
        parsing = asyncio.create_task(asyncio.to_thread(lambda: attempt.add(parse())))
        try:
            await asyncio.shield(parsing)
        finally:
            await parsing  # Finish recording even if the run is cancelled.
