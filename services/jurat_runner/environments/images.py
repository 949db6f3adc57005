"""Pins each image of an execution to one digest, whichever runner comes to it first."""

import asyncio
from collections.abc import Awaitable, Callable

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.base import digest
from jurat_domain.events import ImagePinned
from jurat_domain.plan import Plan


class Images:
    def __init__(self) -> None:
        self._locks: LRUCache[tuple[str, str], asyncio.Lock] = LRUCache(1000)

    async def pinned(
        self, log: Log, execution: str, plan: Plan, image: str, resolve: Callable[[], Awaitable[str]]
    ) -> str:
        """Return the image's digest. A retry or a confirming run gets that of the execution that it repeats."""
        async with self._locks.setdefault((execution, image), asyncio.Lock()):
            while not (found := await _recorded(log, execution, image)):
                repeated = plan.parent.execution if plan.parent else plan.confirms
                pinned = (repeated and await _recorded(log, repeated, image)) or await resolve()
                event = ImagePinned(at=now(), execution=execution, key=_key(image), image=image, pinned=pinned)
                if await log.append(event):
                    return pinned
            return found


async def _recorded(log: Log, execution: str, image: str) -> str | None:
    event = await log.last(subjects.execution(execution, f"image.{_key(image)}"), ImagePinned)
    return event.pinned if event else None


def _key(image: str) -> str:
    return digest(image)[:16]
