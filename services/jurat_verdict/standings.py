"""Keeps the standing verdicts. When executions finish faster than one can be appended, the newest is enough."""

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


class _Offer(NamedTuple):
    recency: tuple[datetime, datetime, str]
    candidate: VerdictStood


@dataclass
class _Line:
    waiting: list[VerdictStood] = field(default_factory=list)
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Standings:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    async def update(self, event: ExecutionFinished | ExecutionDeleted) -> None:
        """Returns once the standing verdicts take account of it."""
        finished = event if isinstance(event, ExecutionFinished) else await self._finished(event.execution)
        for candidate in candidates(finished) if finished else ():
            line = self._lines.setdefault(subject := subjects.of(candidate), _Line())
            line.waiting.append(candidate)
            async with line.turn:
                if candidate in line.waiting:
                    offers = await asyncio.gather(*map(self._unless_deleted, line.waiting))
                    await self._settle(subject, [offer for offer in offers if offer])
                    del line.waiting[: len(offers)]

    async def _settle(self, subject: str, offers: list[_Offer]) -> None:
        """It looks again after its own append, since that execution may have been deleted meanwhile."""
        while True:
            last, sequence = await self._log.last_with_sequence(subject, VerdictStood)
            standing = await self._unless_deleted(last) if last else None
            if last and not standing:
                offers = await self._all_kept(subject)
            if offers:
                newest = max(offers, key=attrgetter("recency"))
                if standing and newest.recency <= standing.recency:
                    return
                stood = newest.candidate
            elif last and not standing and last.verdict != "none":
                stood = last.model_copy(update={"verdict": "none"})
            else:
                return
            change = {"at": now(), "previous_verdict": last.verdict if last else None}
            await self._log.append(stood.model_copy(update=change), sequence)

    async def _unless_deleted(self, stood: VerdictStood) -> _Offer | None:
        if await self._log.has(subjects.execution(stood.execution, "deleted")):
            return None
        finished = await self._finished(stood.execution)
        return _Offer(recency(stood, finished.ran_at if finished else None), stood)

    async def _finished(self, execution: str) -> ExecutionFinished | None:
        return await self._log.last(subjects.execution(execution, "finished"), ExecutionFinished)

    async def _all_kept(self, subject: str) -> list[_Offer]:
        """The earlier events of the subject would not do: they leave out whatever was overtaken."""
        offers: dict[str, list[_Offer]] = {}
        async for stored in self._log.read(subjects.execution("*", "finished")):
            if isinstance(finished := stored.event, ExecutionFinished):
                own = [each for each in candidates(finished) if subjects.of(each) == subject]
                offers[finished.execution] = [_Offer(recency(each, finished.ran_at), each) for each in own]
        async for stored in self._log.read(subjects.execution("*", "deleted")):
            if isinstance(stored.event, ExecutionDeleted):
                offers.pop(stored.event.execution, None)
        return [offer for own in offers.values() for offer in own]
