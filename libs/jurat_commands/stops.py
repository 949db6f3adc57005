"""Stops executions, and interrupts their running work."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cachetools import LRUCache

from jurat_bus import subjects
from jurat_bus.log import Log, Stored, now
from jurat_commands.plans import plan_of
from jurat_domain.events import ExecutionDeleted, ExecutionStopped
from jurat_domain.keys import Key
from jurat_domain.text import shorten

_REMEMBERED = 10_000


async def cancel(log: Log, key: Key, execution: str) -> None:
    key.require("editor", "cancel an execution")
    await plan_of(log, execution)
    if not await log.has(subjects.execution(execution, "finished")):
        reason = f"cancelled with the key '{key.name}'"
        await log.append(ExecutionStopped(at=now(), execution=execution, status="cancelled", reason=reason))


async def halt(log: Log, execution: str, reason: str) -> None:
    await log.append(ExecutionStopped(at=now(), execution=execution, status="halted", reason=shorten(reason)))


class Stopped(Exception):
    def __init__(self, stop: ExecutionStopped) -> None:
        super().__init__(stop.reason if stop.status == "cancelled" else f"halted: {stop.reason}")
        self.cancelled = stop.status == "cancelled"


class Stops:
    """Tracks which executions are stopped or deleted. Use it inside `async with stops.watching(log)`."""

    def __init__(self) -> None:
        self._stops: LRUCache[str, ExecutionStopped | None] = LRUCache(_REMEMBERED)
        self._deleted: LRUCache[str, bool] = LRUCache(_REMEMBERED)
        self._scopes: dict[asyncio.Timeout, str] = {}

    @asynccontextmanager
    async def watching(self, log: Log) -> AsyncIterator[None]:
        """Follow new stops and deletions. If that fails, the block is cancelled and the error is raised."""
        patterns = subjects.in_all_projects(subjects.patterns(ExecutionStopped, ExecutionDeleted))

        async def watch(after: int) -> None:
            async for batch, _ in log.follow(patterns, after):
                for stored in batch:
                    self._note(stored)

        async with asyncio.TaskGroup() as group:
            watcher = group.create_task(watch(after=await log.head()))
            yield
            watcher.cancel()

    def was_just_deleted(self, execution: str) -> bool:
        return execution in self._deleted

    @asynccontextmanager
    async def guard(self, log: Log, execution: str) -> AsyncIterator[None]:
        """Interrupt the block with Stopped as soon as the execution stops."""
        if execution not in self._stops:
            if message := await log.stream.last(subjects.execution(execution, "stopped")):
                self._note(await log.decode_any(message, records=False))
            self._stops.setdefault(execution, None)
        self._check(execution)
        try:
            async with asyncio.timeout(None) as scope:
                self._scopes[scope] = execution
                yield
        except TimeoutError:
            self._check(execution)
            raise
        finally:
            self._scopes.pop(scope, None)

    def _check(self, execution: str) -> None:
        if stop := self._stops.get(execution):
            raise Stopped(stop)

    def _note(self, stored: Stored) -> None:
        """Record a stop or a deletion, and interrupt guarded blocks. Use the subject: the event may be unreadable."""
        execution, fact = stored.subject.split(".")[-2:]
        stop = stored.event
        if not isinstance(stop, ExecutionStopped):
            stop = ExecutionStopped(at=stop.at, execution=execution, status="cancelled", reason=fact)
        if fact == "deleted":
            self._deleted[execution] = True
        self._stops[execution] = stop
        for scope, guarded in self._scopes.items():
            if guarded == execution and not scope.expired():
                scope.reschedule(0)
