"""Finds moves, such as `bot@prod` going from version 3 to 4, and the experiments that each move triggers."""

import asyncio
from bisect import bisect
from collections import defaultdict
from typing import NamedTuple

from jurat_bus import subjects
from jurat_bus.log import Log, Stored
from jurat_bus.messages import one_by_one
from jurat_domain.events import AgentLabelled, AgentSaved, ExperimentSaved
from jurat_domain.standing import full_selector


class Move(NamedTuple):
    sequence: int
    agent: str
    label: str
    version: int

    @property
    def selector(self) -> str:
        return f"{self.agent}@{self.label}"


def move_of(stored: Stored) -> Move | None:
    match event := stored.event:
        case AgentSaved(agent=agent) if not agent.late:
            return Move(stored.sequence, agent.id, "latest", agent.version)
        case AgentLabelled():
            return Move(stored.sequence, event.agent, event.label, event.version)
    return None


class TriggerIndex:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._lock = asyncio.Lock()
        self._read_up_to: defaultdict[str, int] = defaultdict(int)
        self._revisions: defaultdict[str, list[int]] = defaultdict(list)
        self._trigger_cache: dict[int, set[str]] = {}
        self._versions: dict[str, int] = {}
        self._repeats: set[int] = set()

    async def experiments_for(self, move: Move) -> list[str]:
        async with self._lock:
            watching = await self._watching(move)
            return [] if not watching or await self._is_repeat(move) else watching

    async def _watching(self, move: Move) -> list[str]:
        pattern = subjects.experiment("*")
        async for message in one_by_one(self._log.stream, pattern, self._read_up_to[pattern]):
            self._revisions[message.subject].append(message.sequence)
            self._read_up_to[pattern] = message.sequence
        found = []
        for subject, revisions in self._revisions.items():
            earlier = bisect(revisions, move.sequence)
            if earlier and move.selector in await self._triggers_at(subject, revisions[earlier - 1]):
                found.append(subjects.last_id(subject))
        return found

    async def _triggers_at(self, subject: str, sequence: int) -> set[str]:
        if sequence not in self._trigger_cache:
            saved = (await anext(self._log.read(subject, sequence - 1))).event
            triggers = saved.experiment.triggers if isinstance(saved, ExperimentSaved) else []
            self._trigger_cache[sequence] = set(map(full_selector, triggers))
        return self._trigger_cache[sequence]

    async def _is_repeat(self, move: Move) -> bool:
        """Tell whether the selector already pointed at this version, as when a label is set twice."""
        subject = subjects.agent(move.agent)
        async for stored in self._log.read(subject, self._read_up_to[subject]):
            if each := move_of(stored):
                if self._versions.get(each.selector) == each.version:
                    self._repeats.add(each.sequence)
                self._versions[each.selector] = each.version
            self._read_up_to[subject] = stored.sequence
        return move.sequence in self._repeats
