"""Splits a long list of scenarios into pages, which are stored once and shared between events."""

import hashlib
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple, Self, overload

from cachetools import LRUCache
from pydantic_core import from_json, to_json

from jurat_domain.scenario import Scenario
from jurat_domain.stored import read_stored
from jurat_domain.workspace import Workspace

INLINE_SCENARIOS = 100
_SHORTEST_PAGE, _LONGEST_PAGE = 50, 300


class PageFacts(NamedTuple):
    """The few facts about a page's scenarios that a launch needs."""

    ids: list[str]
    tags: list[tuple[str, ...]]
    needs_judge: bool
    is_plain: bool
    has_custom_checks: bool

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> Self:
        return cls(
            ids=[scenario.id for scenario in scenarios],
            tags=[tuple(scenario.tags) for scenario in scenarios],
            needs_judge=any(scenario.needs_judge for scenario in scenarios),
            is_plain=all(scenario.is_plain for scenario in scenarios),
            has_custom_checks=any(scenario.custom_checks for scenario in scenarios),
        )


class Page:
    """Scenarios as compressed JSON, with their facts."""

    def __init__(self, content: bytes, facts: PageFacts) -> None:
        self.digest = hashlib.sha256(content).hexdigest()
        self.compressed = zlib.compress(content, 1)
        self.facts = facts
        self.ids, self.tags, self.needs_judge, self.is_plain, self.has_custom_checks = facts
        self._digests: LRUCache[tuple[str | None, ...], list[str]] = LRUCache(1)

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> Self:
        return cls(to_json(list(scenarios), exclude_none=True), PageFacts.of(scenarios))

    @classmethod
    def read(cls, content: bytes) -> Self:
        return cls(content, PageFacts.of(read_stored(list[Scenario], content)))

    def content(self) -> bytes:
        return zlib.decompress(self.compressed)

    def parse(self) -> list[Scenario]:
        return read_stored(list[Scenario], self.content())

    def prompts(self) -> list[str | None]:
        """List the prompts, at a fraction of the cost of `parse`."""
        return [scenario.get("prompt") for scenario in from_json(self.content())]

    def scenario_digests(self, context: str | None, workspace: Workspace | None, code: Mapping[str, str]) -> list[str]:
        key = (context, workspace.content_digest() if workspace else None, *code.keys(), *code.values())
        if (digests := self._digests.get(key)) is None:
            digests = self._digests[key] = [scenario.digest(context, workspace, code) for scenario in self.parse()]
        return digests


# Runs look up single scenarios and need a small cache. Editing and exporting scan every page.
_for_lookups = lru_cache(32)(Page.parse)
_for_iteration = lru_cache(1200)(Page.parse)


class PagedScenarios(Sequence[Scenario]):
    """A read-only list of scenarios that parses each page on demand."""

    def __init__(self, pages: list[Page]) -> None:
        self.pages = pages
        self.ids = [id for page in pages for id in page.ids]
        self._starts = [0, *accumulate(len(page.ids) for page in pages)]

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> Self:
        return cls([Page.of(scenarios[span]) for span in _page_spans([scenario.id for scenario in scenarios])])

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Scenario]:
        return (scenario for page in self.pages for scenario in _for_iteration(page))

    def __eq__(self, other: object) -> bool:
        if isinstance(other, PagedScenarios) and self.digests() == other.digests():
            return True
        # Another release may serialise equal scenarios differently.
        return isinstance(other, Sequence) and len(self) == len(other) and self._has_same_scenarios(other)

    @overload
    def __getitem__(self, index: int) -> Scenario: ...
    @overload
    def __getitem__(self, index: slice) -> list[Scenario]: ...
    def __getitem__(self, index: int | slice) -> Scenario | list[Scenario]:
        if isinstance(index, slice):
            return [self[position] for position in range(len(self))[index]]
        position = range(len(self))[index]
        number = bisect_right(self._starts, position) - 1
        return _for_lookups(self.pages[number])[position - self._starts[number]]

    def digests(self) -> list[str]:
        return [page.digest for page in self.pages]

    def of_non_plain_pages(self) -> Iterator[tuple[int, Scenario]]:
        """Yield (position, scenario), skipping pages whose scenarios are all plain prompts."""
        for page, start in zip(self.pages, self._starts, strict=False):
            if not page.is_plain:
                yield from enumerate(_for_iteration(page), start)

    def on_pages_with(self, folded: str) -> Iterator[Scenario]:
        """Yield the scenarios of the pages that hold this case-folded text anywhere, and parse no other page."""
        escaped = to_json(folded).decode()[1:-1]
        for page in self.pages:
            if escaped in page.content().decode().casefold():
                yield from _for_iteration(page)

    def spliced(self, start: int, stop: int, new: list[Scenario]) -> "PagedScenarios":
        """Return a copy with `[start:stop]` replaced by `new`, reusing the unchanged pages."""
        ids = [*self.ids[:start], *(scenario.id for scenario in new), *self.ids[stop:]]
        after_new = start + len(new)
        shift = after_new - stop
        old_pages = dict(zip(pairwise(self._starts), self.pages, strict=True))

        def scenario_at(position: int) -> Scenario:
            if position < start:
                return self[position]
            return new[position - start] if position < after_new else self[position - shift]

        pages = []
        for span in _page_spans(ids):
            kept = None
            if span.stop <= start:
                kept = old_pages.get((span.start, span.stop))
            elif span.start >= after_new:
                kept = old_pages.get((span.start - shift, span.stop - shift))
            pages.append(kept or Page.of([scenario_at(position) for position in range(span.start, span.stop)]))
        return PagedScenarios(pages)

    def _has_same_scenarios(self, other: Sequence[Scenario]) -> bool:
        shared = set(other.digests()) if isinstance(other, PagedScenarios) and self.ids == other.ids else set()
        differing = ((p, start) for p, start in zip(self.pages, self._starts, strict=False) if p.digest not in shared)
        return all(page.parse() == list(other[start : start + len(page.ids)]) for page, start in differing)


def in_pages(scenarios: Sequence[Scenario]) -> Sequence[Scenario]:
    if len(scenarios) <= INLINE_SCENARIOS:
        return list(scenarios)
    return scenarios if isinstance(scenarios, PagedScenarios) else PagedScenarios.of(scenarios)


def _page_spans(ids: list[str]) -> Iterator[slice]:
    """Cut pages by the hash of the ids, so that an insertion or deletion changes only nearby pages."""
    start = 0
    while start < len(ids):
        limit = min(start + _LONGEST_PAGE, len(ids))
        cuts = (stop for stop in range(start + _SHORTEST_PAGE, limit) if zlib.crc32(ids[stop].encode()) % 64 == 0)
        stop = next(cuts, limit)
        yield slice(start, stop)
        start = stop
