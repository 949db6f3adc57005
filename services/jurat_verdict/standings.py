"""Keeps the standing verdicts. When executions finish faster than one can be appended, the newest is enough."""

import asyncio
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_domain.events import VerdictStood
from jurat_domain.standing import launch_order, succeed


@dataclass
class _Line:
    newest: VerdictStood
    settled: VerdictStood | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)


class Standings:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lines: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    async def offer(self, candidate: VerdictStood) -> None:
        """Returns once the log holds this one or a newer one."""
        line = self._lines.setdefault(subjects.of(candidate), _Line(candidate))
        line.newest = max(line.newest, candidate, key=launch_order)
        async with line.turn:
            if line.settled is None or launch_order(line.settled) < launch_order(candidate):
                await self._append(newest := line.newest)
                line.settled = newest

    async def _append(self, candidate: VerdictStood) -> None:
        while True:
            message = await self._log.stream.last(subjects.of(candidate))
            last = message and (await self._log.decode(message, records=False)).event
            stood = succeed(last if isinstance(last, VerdictStood) else None, candidate, now())
            if stood is None or await self._log.append(stood, message.sequence if message else 0):
                return
