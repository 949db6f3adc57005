"""Stores pages of scenarios as blobs, by their digest."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.blobs import Blobs
from jurat_domain.scenario_pages import Page, PageFacts

OWNER = f"{subjects.EVENTS}.scenarios"
_CACHE_BYTES = 100_000_000


class PageCache(LRUCache[tuple[str, str], Page]):
    """The pages that are known to be stored, by project and digest."""

    def __init__(self) -> None:
        super().__init__(_CACHE_BYTES, lambda page: len(page.compressed) + 200 * len(page.ids))
        self.find_facts: Callable[[list[str]], Awaitable[Mapping[str, PageFacts]]] | None = None
        """Gives the facts of pages that this release has parsed before, by digest. Those need no parsing to load."""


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
            pages = {digest: page for digest in digests if (page := self._cache.get((self._project, digest)))}
            if missing := [digest for digest in digests if digest not in pages]:
                facts = await self._cache.find_facts(missing) if self._cache.find_facts else {}
                loaded = await asyncio.gather(*(self._load(digest, facts.get(digest)) for digest in missing))
                pages |= {page.digest: page for page in loaded}
            return [pages[digest] for digest in digests]

    async def _load(self, digest: str, facts: PageFacts | None) -> Page:
        content = await self._blobs.get(OWNER, digest)
        page = Page(content, facts) if facts else Page.read(content)
        if page.digest != digest:
            raise ValueError(f"the scenarios {digest} are damaged")
        self._cache[self._project, digest] = page
        return page
