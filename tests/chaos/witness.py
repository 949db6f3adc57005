"""Keeps what the servers announced as stored, and when the read models got how far."""

import asyncio
from bisect import bisect_right
from collections import defaultdict
from contextlib import suppress
from math import inf
from time import monotonic

from pydantic_core import from_json

from jurat_bus import subjects
from jurat_domain.refusals import Unavailable
from jurat_views.position import read_position


class Witness:
    def __init__(self):
        self.stored = set()
        self.steps = defaultdict(list)
        self.verdicts = []
        self.positions = []

    async def watch(self, rig):
        await rig.log.stream.client.subscribe(subjects.ALL, cb=self._hear)
        while True:
            with suppress(Unavailable):
                async with rig.database.connection() as connection:
                    position = await read_position(connection)
                self.positions.append((monotonic(), position.sequence))
            await asyncio.sleep(0.1)

    async def _hear(self, message):
        sequence = int(message.headers["Nats-Sequence"])
        self.stored.add((sequence, message.subject, from_json(message.data)["id"]))
        match message.subject.split(".")[2:]:
            case ["run", execution, slot, fact, *_]:
                steps = self.steps[execution, slot]
                steps.append((monotonic(), fact))
                if fact == "verdict" and steps[0][1] == "queued":
                    self.verdicts.append((monotonic(), steps[0][0], sequence))

    def recovery(self, struck):
        """Seconds until a run queued after the fault has its verdict, and until the read models show that."""
        at, _, sequence = next((each for each in self.verdicts if each[1] > struck), (inf, inf, inf))
        shown = next((when for when, reached in self.positions if when >= at and reached >= sequence), inf)
        return at - struck, shown - struck

    def held_up(self, struck):
        """Seconds until the last of the runs that were under way took its next step."""
        waits = [0]
        for steps in self.steps.values():
            done = bisect_right(steps, struck, key=lambda step: step[0])
            if 0 < done < len(steps) and all(fact != "verdict" for _, fact in steps[:done]):
                waits.append(steps[done][0] - struck)
        return max(waits)
