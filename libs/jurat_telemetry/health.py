"""Tracks whether loops make progress and dependencies answer."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import monotonic

from jurat_domain.refusals import Unavailable

PROBE_SECONDS = 1
DOWN_AFTER_SECONDS = 5


@dataclass(eq=False)
class Loop:
    name: str
    last_beat: float = field(default_factory=monotonic)

    def beat(self) -> None:
        self.last_beat = monotonic()


@dataclass(eq=False)
class Dependency:
    name: str
    probe: Callable[[], Awaitable[object]]
    """Raises Unavailable, or hangs, during an outage."""
    answered_at: float = float("-inf")
    recovered_at: float = 0

    @property
    def is_up(self) -> bool:
        return monotonic() - self.answered_at < DOWN_AFTER_SECONDS

    async def watch(self) -> None:
        while True:
            with suppress(Unavailable):
                await self.probe()
                if not self.is_up:
                    self.recovered_at = monotonic()
                self.answered_at = monotonic()
            await asyncio.sleep(PROBE_SECONDS if self.is_up else PROBE_SECONDS / 10)


class Health:
    def __init__(self) -> None:
        self.watched = False
        self.loops: set[Loop] = set()
        self.dependencies: set[Dependency] = set()

    @contextmanager
    def heartbeat(self, name: str) -> Iterator[Loop]:
        """Register a loop that must call `beat` every few seconds, with or without work."""
        loop = Loop(name)
        self.loops.add(loop)
        try:
            yield loop
        finally:
            self.loops.remove(loop)

    @contextmanager
    def depending_on(self, name: str, probe: Callable[[], Awaitable[object]]) -> Iterator[None]:
        dependency = Dependency(name, probe)
        self.dependencies.add(dependency)
        task = asyncio.create_task(dependency.watch()) if self.watched else None
        try:
            yield
        finally:
            self.dependencies.remove(dependency)
            if task:
                task.cancel()

    def missing(self) -> list[str]:
        return sorted(dependency.name for dependency in self.dependencies if not dependency.is_up)

    def stalled(self, seconds: float) -> list[str]:
        """Name the loops with no heartbeat for `seconds`. Name none if a dependency was down during that time."""
        since = monotonic() - seconds
        if any(not dependency.is_up or dependency.recovered_at > since for dependency in self.dependencies):
            return []
        return sorted(loop.name for loop in self.loops if loop.last_beat < since)


health = Health()
