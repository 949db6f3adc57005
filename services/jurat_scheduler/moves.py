"""Finds when a selector moved to another version, and which experiments had a trigger on it then."""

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
    """Indexes the triggers of experiments, reading only new events on each call."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._lock = asyncio.Lock()
        self._read: defaultdict[str, int] = defaultdict(int)
        self._revisions: defaultdict[str, list[int]] = defaultdict(list)
        self._triggers: dict[int, set[str]] = {}
        self._versions: dict[str, int] = {}
        self._repeats: set[int] = set()

    async def experiments_for(self, move: Move) -> list[str]:
        """List the experiments that the move should launch."""
        async with self._lock:
            watching = await self._watching(move)
            return [] if not watching or await self._is_repeat(move) else watching

    async def _watching(self, move: Move) -> list[str]:
        pattern = subjects.experiment("*")
        async for message in one_by_one(self._log.stream, pattern, self._read[pattern]):
            self._revisions[message.subject].append(message.sequence)
            self._read[pattern] = message.sequence
        found = []
        for subject, revisions in self._revisions.items():
            earlier = bisect(revisions, move.sequence)
            if earlier and move.selector in await self._triggers_at(subject, revisions[earlier - 1]):
                found.append(subjects.last_id(subject))
        return found

    async def _triggers_at(self, subject: str, sequence: int) -> set[str]:
        """Read a revision's triggers, cached since each move looks at every experiment."""
        if sequence not in self._triggers:
            saved = (await anext(self._log.read(subject, sequence - 1))).event
            triggers = saved.experiment.triggers if isinstance(saved, ExperimentSaved) else []
            self._triggers[sequence] = set(map(full_selector, triggers))
        return self._triggers[sequence]

    async def _is_repeat(self, move: Move) -> bool:
        """Tell whether the selector already gave this version, as after a rename or a repeated label."""
        subject = subjects.agent(move.agent)
        async for stored in self._log.read(subject, self._read[subject]):
            if each := move_of(stored):
                if self._versions.get(each.selector) == each.version:
                    self._repeats.add(each.sequence)
                self._versions[each.selector] = each.version
            self._read[subject] = stored.sequence
        return move.sequence in self._repeats
