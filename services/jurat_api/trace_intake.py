"""Stores the spans that monitors want, unless there are more than can be judged."""

import asyncio
from collections import Counter
from datetime import timedelta
from math import ceil
from time import monotonic

from fastapi import Request

from jurat_api.backend import Backend, log_timeout
from jurat_bus import spans, subjects
from jurat_bus.log import Log, now
from jurat_bus.priority import SPANS_BESIDE_TESTS, tests_are_busy
from jurat_domain.events import TracesTaken
from jurat_views.pools import monitors

MAX_REQUESTS = 32
MAX_BEHIND = 60
"""Seconds by which judging may lag before senders are asked to wait."""


class Overloaded(Exception):
    def __init__(self, cause: str, seconds: float) -> None:
        super().__init__(cause)
        self.seconds = min(5, ceil(seconds))  # Exporters give up after ten seconds by default.


class TraceIntake:
    def __init__(self) -> None:
        self._requests = asyncio.Semaphore(MAX_REQUESTS)
        self._decoding = asyncio.Lock()
        self._free_at = 0.0

    async def take(self, jurat: Backend, request: Request, media_type: str, is_gzipped: bool) -> Counter[str]:
        """Store a request's spans. Return the number of rejected spans for each cause."""
        from jurat_api.trace_routing import route  # Protobuf is slow to import.

        if self._requests.locked():
            raise Overloaded("too many requests are under way", 1)
        async with self._requests:
            beside_tests = await jurat.call(tests_are_busy(jurat.log))
            watching, body = await monitors(jurat.queries), await request.body()
            async with self._decoding:
                if beside_tests and (wait := self._free_at - monotonic()) > 1:
                    raise Overloaded("tests are running, and come first", wait - 1)
                routed = await asyncio.to_thread(route, body, media_type, is_gzipped, watching)
                if beside_tests:
                    count = sum(map(len, routed.kept.values()))
                    self._free_at = max(self._free_at, monotonic()) + count / SPANS_BESIDE_TESTS
            async with log_timeout():
                for (experiment, agent), kept in routed.kept.items():
                    await _require_keeping_up(jurat.log, experiment, agent)
                    await spans.store(jurat.log, experiment, agent, kept)
        return routed.rejected


async def _require_keeping_up(log: Log, experiment: str, agent: str) -> None:
    last = await log.last(subjects.traces(experiment, agent), TracesTaken)
    if last and last.behind > MAX_BEHIND and now() - last.at < timedelta(seconds=MAX_BEHIND):
        raise Overloaded(f"judging '{experiment}' is {last.behind:.0f} s behind: lower its `sample`", last.behind)
