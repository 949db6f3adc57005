"""Keeps the standing verdicts. When executions finish faster than one can be appended, the newest is enough."""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from weakref import WeakValueDictionary

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.events import ExecutionFinished, VerdictStood
from jurat_domain.standing import recency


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

    async def offer(self, candidate: VerdictStood) -> None:
        """Returns once the log holds this one or a newer one."""
        line = self._lines.setdefault(subjects.of(candidate), _Line())
        line.waiting.append(candidate)
        async with line.turn:
            if candidate in line.waiting:
                batch = list(line.waiting)
                await self._append(max(await asyncio.gather(*map(self._dated, batch)), key=lambda each: each.recency))
                del line.waiting[: len(batch)]

    async def _dated(self, stood: VerdictStood) -> _Offer:
        finished = await self._log.last(subjects.execution(stood.execution, "finished"), ExecutionFinished)
        return _Offer(recency(stood, finished.ran_at if finished else None), stood)

    async def _append(self, offer: _Offer) -> None:
        while True:
            message = await self._log.stream.last(subjects.of(offer.candidate))
            last = message and (await self._log.decode(message, records=False)).event
            previous = None
            if isinstance(last, VerdictStood):
                if offer.recency <= (await self._dated(last)).recency:
                    return
                previous = last.verdict
            stood = offer.candidate.model_copy(update={"at": now(), "previous_verdict": previous})
            if await self._log.append(stood, message.sequence if message else 0):
                return
