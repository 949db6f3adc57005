"""One reading of the log for all the executions that a replica conducts."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.events import Event, ExecutionEvent, RunEvent

_FACTS = ("ready", "stopped", "finished")


class EventRouter:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._listeners: dict[str, Callable[[Event], None]] = {}

    async def follow(self, after: int) -> None:
        patterns = [subjects.runs("*", "verdict"), *(subjects.execution("*", fact) for fact in _FACTS)]
        async for batch, _ in self._log.follow(patterns, after):
            for stored in batch:
                event = stored.event
                if isinstance(event, RunEvent | ExecutionEvent) and (listener := self._listeners.get(event.execution)):
                    listener(event)

    @asynccontextmanager
    async def of(self, execution: str, since: int, listener: Callable[[Event], None]) -> AsyncIterator[None]:
        """Tell the listener all that has happened, then all that happens. It may hear a thing twice."""

        async def replay(subject: str) -> None:
            async for stored in self._log.read(subject, since):
                listener(stored.event)

        self._listeners[execution] = listener
        try:
            await asyncio.gather(
                replay(subjects.execution(execution, "*")), replay(subjects.runs(execution, "verdict"))
            )
            yield
        finally:
            del self._listeners[execution]
