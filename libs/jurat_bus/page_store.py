"""Stores pages of scenarios as blobs, by their digest."""

import asyncio

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.blobs import Blobs
from jurat_domain.scenario_pages import Page

OWNER = f"{subjects.EVENTS}.scenarios"
_CACHE_BYTES = 100_000_000


PageCache = LRUCache[tuple[str, str], Page]
"""The pages that are known to be stored, by project and digest."""


def page_cache() -> PageCache:
    return LRUCache(_CACHE_BYTES, lambda page: len(page.compressed) + 200 * len(page.ids))


class PageStore:
    def __init__(self, blobs: Blobs, cache: PageCache) -> None:
        self._blobs, self._cache = blobs, cache
        self._project = blobs.stream.project
        self._loading = asyncio.Lock()

    async def put(self, pages: list[Page]) -> None:
        writing = asyncio.Semaphore(16)

        async def store(page: Page) -> None:
            async with writing:
                await self._blobs.put(OWNER, page.digest, page.content())
            self._cache[self._project, page.digest] = page

        await asyncio.gather(*(store(page) for page in pages if (self._project, page.digest) not in self._cache))

    async def get(self, digests: list[str]) -> list[Page]:
        async with self._loading:
            return [self._cache.get((self._project, digest)) or await self._load(digest) for digest in digests]

    async def _load(self, digest: str) -> Page:
        page = Page.read(await self._blobs.get(OWNER, digest))
        if page.digest != digest:
            raise ValueError(f"the scenarios {digest} are damaged")
        self._cache[self._project, digest] = page
        return page
