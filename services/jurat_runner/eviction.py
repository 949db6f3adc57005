"""Removes the copies of sent files that were used longest ago, so that a runner's disk does not fill."""

import asyncio
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from math import inf
from pathlib import Path

MAX_KEPT_BYTES = 2_000_000_000


@dataclass
class _Copy:
    size: int
    used_at: int


class Eviction:
    """A copy counts as in use until all the work that was under way when it was last asked for has ended."""

    def __init__(self) -> None:
        self._clock = count()
        self._copies: dict[Path, _Copy] = {}
        self._work_begun_at: set[int] = set()

    @contextmanager
    def working(self) -> Iterator[None]:
        self._work_begun_at.add(began := next(self._clock))
        try:
            yield
        finally:
            self._work_begun_at.remove(began)

    def note_use(self, folder: Path) -> None:
        if folder in self._copies:
            self._copies[folder].used_at = next(self._clock)

    async def add(self, folder: Path, size: int) -> None:
        """Count a new copy, and remove unused ones while all together are over the limit."""
        self._copies[folder] = _Copy(size, next(self._clock))
        excess = sum(copy.size for copy in self._copies.values()) - MAX_KEPT_BYTES
        oldest_work = min(self._work_begun_at, default=inf)
        evicted = []
        for old, copy in sorted(self._copies.items(), key=lambda item: item[1].used_at):
            if excess <= 0 or copy.used_at > oldest_work:
                break
            excess -= self._copies.pop(old).size
            # Rename it before any wait, so that no attempt finds it half removed.
            with suppress(OSError):
                evicted.append(old.rename(f"{old}-evicted"))
        for old in evicted:
            await asyncio.to_thread(shutil.rmtree, old, ignore_errors=True)
