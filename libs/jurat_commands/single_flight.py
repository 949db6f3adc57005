"""Caches immutable values. Concurrent callers for a key share one load."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from cachetools import LRUCache

T = TypeVar("T")


class SingleFlight(Generic[T]):
    def __init__(self, size: int, weigh: Callable[[T], int] = lambda _: 1) -> None:
        self._values: LRUCache[Hashable, T] = LRUCache(size, weigh)
        self._loading: dict[Hashable, asyncio.Event] = {}

    async def get(self, key: Hashable, load: Callable[[], Awaitable[T]]) -> T:
        """Return the cached value, or load it. If a load fails or is cancelled, the next caller loads."""
        while key in self._loading:
            await self._loading[key].wait()
        if key in self._values:
            return self._values[key]
        self._loading[key] = done = asyncio.Event()
        try:
            self._values[key] = value = await load()
            return value
        finally:
            del self._loading[key]
            done.set()
