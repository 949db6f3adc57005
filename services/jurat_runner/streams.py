"""Reading what an agent sends: no more than the limit, and in lines of any length."""

import asyncio
from collections.abc import AsyncIterable, AsyncIterator, Callable

from jurat_domain.limits import MAX_BYTES
from jurat_runner.attempt import Attempt, Ended

_SMALL = 10_000
"""Less than this is read in a few milliseconds at most, and most often sooner than a thread can take it over."""


class TooMuch(Ended):
    def __init__(self, sender: str) -> None:
        super().__init__("failed", f"{sender} more than the limit of {MAX_BYTES // 1_000_000} MB")


async def chunks(reader: asyncio.StreamReader) -> AsyncIterator[bytes]:
    while chunk := await reader.read(1 << 20):
        yield chunk


async def bounded(source: AsyncIterable[bytes], sender: str) -> AsyncIterator[bytes]:
    """`sender` begins the message about too much, as in "the program printed"."""
    size = 0
    async for chunk in source:
        if (size := size + len(chunk)) > MAX_BYTES:
            raise TooMuch(sender)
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


async def read_aside(attempt: Attempt, read: Callable[[], None], size: int) -> None:
    """Parsing megabytes takes seconds, for which neither the runner's heartbeats wait nor the agent answers."""
    with attempt.clock_stopped():
        if size < _SMALL:
            read()
            return
        reading = asyncio.create_task(asyncio.to_thread(read))
        try:
            await asyncio.shield(reading)
        finally:
            await reading  # A run that is stopped meanwhile keeps its record too.
