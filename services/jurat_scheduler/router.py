"""Passes each event to its execution's coordinator, with one log subscription per replica."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from jurat_bus import subjects
from jurat_bus.log import Log, Stored
from jurat_domain.events import ExecutionFinished, ExecutionStopped, JudgeReady, VerdictComputed

Listener = Callable[[Stored], None]


class EventRouter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._listeners: dict[str | None, Listener] = {}

    async def follow(self, after: int) -> None:
        patterns = subjects.patterns(VerdictComputed, JudgeReady, ExecutionStopped, ExecutionFinished)
        async for batch, _ in self._log.follow(subjects.in_all_projects(patterns), after):
            for stored in batch:
                if listener := self._listeners.get(subjects.execution_in(stored.subject)):
                    listener(stored)

    @asynccontextmanager
    async def routing(self, log: Log, execution: str, since: int, listener: Listener) -> AsyncIterator[None]:
        """Send the listener the execution's past and new events. An event may arrive twice."""

        async def replay(subject: str) -> None:
            async for stored in log.read(subject, since):
                listener(stored)

        patterns = subjects.execution(execution, "*"), subjects.runs(execution, "verdict")
        self._listeners[execution] = listener
        try:
            await asyncio.gather(*map(replay, patterns))
            yield
        finally:
            del self._listeners[execution]
