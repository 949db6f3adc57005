"""Whether this process makes progress, and whether what it needs answers."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic

from jurat_domain.refusals import Unavailable

ASK_EVERY = 1
SILENT_AFTER = 5


@dataclass(eq=False)
class Loop:
    name: str
    turned_at: float = field(default_factory=monotonic)

    def turn(self) -> None:
        self.turned_at = monotonic()


@dataclass(eq=False)
class Need:
    name: str
    ask: Callable[[], Awaitable[object]]
    """Raises Unavailable, or hangs, during an outage."""
    answered_at: float = float("-inf")
    back_at: float = 0

    @property
    def met(self) -> bool:
        return monotonic() - self.answered_at < SILENT_AFTER

    async def watch(self) -> None:
        while True:
            with suppress(Unavailable):
                await self.ask()
                self.back_at = self.back_at if self.met else monotonic()
                self.answered_at = monotonic()
            await asyncio.sleep(ASK_EVERY if self.met else ASK_EVERY / 10)


class Health:
    def __init__(self) -> None:
        self.watched = False
        self.loops: set[Loop] = set()
        self.needs: set[Need] = set()

    @contextmanager
    def heartbeat(self, name: str) -> Iterator[Loop]:
        """For a loop that turns every few seconds, with or without work."""
        self.loops.add(loop := Loop(name))
        try:
            yield loop
        finally:
            self.loops.remove(loop)

    @contextmanager
    def needing(self, name: str, ask: Callable[[], Awaitable[object]]) -> Iterator[None]:
        self.needs.add(need := Need(name, ask))
        watching = asyncio.create_task(need.watch()) if self.watched else None
        try:
            yield
        finally:
            self.needs.remove(need)
            if watching:
                watching.cancel()

    def missing(self) -> list[str]:
        return sorted(need.name for need in self.needs if not need.met)

    def stalled(self, seconds: float) -> list[str]:
        """Loops that have stood still for so long. Time spent in an outage does not count."""
        since = monotonic() - seconds
        if any(not need.met or need.back_at > since for need in self.needs):
            return []
        return sorted(loop.name for loop in self.loops if loop.turned_at < since)


health = Health()
