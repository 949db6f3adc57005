"""Keeps what the servers announced as stored, and when the read models got how far."""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from math import inf
from time import monotonic

from pydantic_core import from_json

from jurat_bus import subjects
from jurat_bus.integrity import require_whole
from jurat_domain.refusals import Damaged, Unavailable
from jurat_views.position import read_position
from jurat_views.releases import checkpoints


class Witness:
    def __init__(self):
        self.stored = set()
        self.steps = defaultdict(list)
        self.verdicts = []
        self.positions = []

    async def watch(self, rig):
        await rig.log.stream.client.subscribe(subjects.ALL, cb=self._hear)
        for_damage = (self._watch_for_damage(rig, log) for log in rig.log_at_each_node)
        await asyncio.gather(self._watch_read_models(rig), *for_damage)

    async def _watch_for_damage(self, rig, log):
        while True:
            try:
                await require_whole(log, await checkpoints(rig.database))
            except Damaged as damage:
                rig.damage.add(f"by the witness: {damage}")
            except Unavailable:
                pass
            await asyncio.sleep(0.5)

    async def _watch_read_models(self, rig):
        while True:
            with suppress(Unavailable):
                async with rig.database.connection() as connection:
                    position = await read_position(connection)
                self.positions.append((monotonic(), position.sequence))
            await asyncio.sleep(0.1)

    async def _hear(self, message):
        sequence = int(message.headers["Nats-Sequence"])
        self.stored.add((sequence, message.subject, from_json(message.data)["id"]))
        match subjects.split_project(message.subject)[1].split(".")[2:]:
            case ["run", execution, slot, fact, *_]:
                steps = self.steps[execution, slot]
                steps.append((monotonic(), fact))
                if fact == "verdict" and steps[0][1] == "queued":
                    self.verdicts.append((monotonic(), steps[0][0], sequence))

    def recovery(self, since):
        """When the first run queued after a moment had its verdict, and when the read models showed that."""
        at, _, sequence = next((each for each in self.verdicts if each[1] > since), (inf, inf, inf))
        shown = next((when for when, reached in self.positions if when >= at and reached >= sequence), inf)
        return at, shown

    def held_up(self, since):
        """When the last of the runs that were under way at a moment took its next step."""
        moves = [since]
        for steps in self.steps.values():
            done = bisect_right(steps, since, key=lambda step: step[0])
            if 0 < done < len(steps) and all(fact != "verdict" for _, fact in steps[:done]):
                moves.append(steps[done][0])
        return max(moves)
