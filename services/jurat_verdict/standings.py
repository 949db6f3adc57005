"""Keeps the standing verdicts: the newest verdict for each experiment and agent selector."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakValueDictionary

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.events import ExecutionDeleted, ExecutionFinished, VerdictStood
from jurat_domain.standing import candidates, recency


class _Ranked(NamedTuple):
    recency: tuple[datetime, datetime, str]
    candidate: VerdictStood


@dataclass
class _Pending:
    waiting: list[VerdictStood] = field(default_factory=list)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class Standings:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._pending: WeakValueDictionary[str, _Pending] = WeakValueDictionary()

    async def update(self, event: ExecutionFinished | ExecutionDeleted) -> None:
        """Batch the updates that wait for one subject, and append only the newest."""
        finished = event if isinstance(event, ExecutionFinished) else await self._finished(event.execution)
        for candidate in candidates(finished) if finished else ():
            subject = subjects.of(candidate)
            pending = self._pending.setdefault(subject, _Pending())
            pending.waiting.append(candidate)
            async with pending.lock:
                if candidate in pending.waiting:
                    ranked = await asyncio.gather(*map(self._rank_if_kept, pending.waiting))
                    await self._settle(subject, [each for each in ranked if each])
                    del pending.waiting[: len(ranked)]

    async def _settle(self, subject: str, ranked: list[_Ranked]) -> None:
        """Append the newest verdict, then check again, since its execution may have been deleted meanwhile."""
        while True:
            last, sequence = await self._log.last_with_sequence(subject, VerdictStood)
            standing = await self._rank_if_kept(last) if last else None
            if last and not standing:
                ranked = await self._rank_all_kept(subject)
            if ranked:
                newest = max(ranked, key=attrgetter("recency"))
                if standing and newest.recency <= standing.recency:
                    return
                stood = newest.candidate
            elif last and not standing and last.verdict != "none":
                stood = last.model_copy(update={"verdict": "none"})
            else:
                return
            change = {"at": now(), "previous_verdict": last.verdict if last else None}
            await self._log.append(stood.model_copy(update=change), sequence)

    async def _rank_if_kept(self, stood: VerdictStood) -> _Ranked | None:
        if await self._log.is_deleted(stood.execution):
            return None
        finished = await self._finished(stood.execution)
        return _Ranked(recency(stood, finished.ran_at if finished else None), stood)

    async def _finished(self, execution: str) -> ExecutionFinished | None:
        return await self._log.last(subjects.execution(execution, "finished"), ExecutionFinished)

    async def _rank_all_kept(self, subject: str) -> list[_Ranked]:
        """Rank the undeleted executions' verdicts. Scan every execution, as `subject` lacks those that never stood."""
        ranked: dict[str, list[_Ranked]] = {}
        async for stored in self._log.read(subjects.execution("*", "finished")):
            if isinstance(finished := stored.event, ExecutionFinished):
                own = [each for each in candidates(finished) if subjects.of(each) == subject]
                ranked[finished.execution] = [_Ranked(recency(each, finished.ran_at), each) for each in own]
        async for stored in self._log.read(subjects.execution("*", "deleted")):
            if isinstance(stored.event, ExecutionDeleted):
                ranked.pop(stored.event.execution, None)
        return [each for own in ranked.values() for each in own]
