"""Turns the stored spans of one monitor into runs, a batch of traces at a time.

Every replica may do this at once. A batch counts only if its TracesTaken follows the one before, which is recorded
whole by then, so no trace becomes two runs. Spans are deleted last, so any replica can finish another's batch.
"""

import asyncio
from collections import deque
from time import time

from jurat_bus import spans, subjects
from jurat_bus.log import Log, now
from jurat_bus.priority import SPANS_BESIDE_TESTS, tests_are_busy
from jurat_commands import experiments, launches
from jurat_domain.events import TracesTaken
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.monitoring.monitor import Monitor
from jurat_domain.monitoring.traces import OpenTraces, Trace
from jurat_importer.trace_runs import TraceRuns

BATCH = 250
JUDGED_BATCH = 40
"""Smaller, since runs that wait for a judge model take the room of tests in the judge's queue."""
_BATCHES_UNDER_WAY = 2
_PAUSE = 0.2
_RIVALS_SECONDS = 5
"""How long another replica has to record its batch before this one joins in."""


class Assembler:
    def __init__(self, log: Log, runs: TraceRuns) -> None:
        self._log, self._runs = log, runs
        self._open = OpenTraces()
        self._read_up_to = 0
        self._read_until = 0.0
        self._recorded: str | None = None
        self._under_way: deque[str] = deque()

    async def run(self) -> None:
        """Work until no span is left."""
        while True:
            last_sequence = await self._finish_last_batch()
            experiment = await experiments.current(self._log, self._runs.experiment)
            monitor = experiment.monitor or Monitor()
            most = max(1, (JUDGED_BATCH if experiment.needs_judge else BATCH) // len(experiment.scenarios))
            if beside_tests := await tests_are_busy(self._log):
                most = min(most, JUDGED_BATCH)
            ended = await self._read_until_ended(monitor, most)
            if not self._open.traces:
                return
            await self._take(ended, experiment, last_sequence)
            await self._take_late_spans(monitor)
            if beside_tests:
                await asyncio.sleep(sum(len(trace.spans) for trace in ended) / SPANS_BESIDE_TESTS)
            if len(ended) < most:
                await asyncio.sleep(_PAUSE)

    async def _read_until_ended(self, monitor: Monitor, most: int) -> list[Trace]:
        """Read on until a batch of traces has ended, or no message is left."""
        while len(ended := self._open.ended(self._read_until, monitor, most)) < most:
            if not await self._read_some():
                return self._open.ended(self._read_until, monitor, most)
        return ended

    async def _read_some(self) -> bool:
        """Read several messages, and return False at the end of the stream."""
        for _ in range(20):
            asked_at = time()
            message = await spans.read(self._log, self._runs.experiment, self._runs.agent, self._read_up_to)
            if message is None:
                self._read_until = asked_at
                return False
            self._open.add(*message)
            self._read_up_to, self._read_until = message.sequence, message.at
        return True

    async def _take(self, ended: list[Trace], experiment: ExperimentRevision, last_sequence: int) -> None:
        """Make a batch of the traces of one revision. Traces of others stay for the next."""
        are_known = await asyncio.gather(*map(self._runs.is_recorded, ended))
        monitor = experiment.monitor or Monitor()
        new = [t for t, known in zip(ended, are_known, strict=True) if not known and not t.is_skipped_by(monitor)]
        new_ids = {trace.id for trace in new}
        await self._forget([trace for trace in ended if trace.id not in new_ids])
        if not new:
            return
        batch = [trace for trace in new if trace.revision == new[0].revision]
        await self._wait_for_room()
        taken = TracesTaken(
            at=now(),
            experiment=experiment.id,
            agent=self._runs.agent,
            agent_version=await self._runs.version_of(batch[0].revision, experiment),
            execution=launches.execution_id(),
            traces=[trace.id for trace in batch],
            up_to=self._read_up_to,
            behind=time() - self._read_until,
        )
        if await self._log.append(taken, last_sequence):
            await self._runs.record(taken, batch)
            self._note_recorded(taken)
            await self._forget(batch)

    async def _take_late_spans(self, monitor: Monitor) -> None:
        """Withdraw a pass now, and not only after the `timeout` for the spans that its run already has."""
        unknown = self._open.perhaps_late(self._read_until, monitor)[:BATCH]
        for trace, is_recorded in zip(
            unknown, await asyncio.gather(*map(self._runs.is_recorded, unknown)), strict=True
        ):
            trace.is_new = not is_recorded
        await self._forget([trace for trace in unknown if not trace.is_new])

    async def _finish_last_batch(self) -> int:
        """See that the last batch is recorded, whoever took it. Return the sequence of its TracesTaken."""
        subject = subjects.traces(self._runs.experiment, self._runs.agent)
        taken, sequence = await self._log.last_with_sequence(subject, TracesTaken)
        if taken is None or taken.execution == self._recorded:
            return sequence
        while not await self._runs.is_done(taken):
            if (now() - taken.at).total_seconds() < _RIVALS_SECONDS:
                await asyncio.sleep(0.05)
                continue
            while self._read_up_to < taken.up_to and await self._read_some():
                pass
            known = self._open.traces
            await self._runs.record(taken, [known.get(id, Trace(id)).up_to(taken.up_to) for id in taken.traces])
        self._note_recorded(taken)
        return sequence

    def _note_recorded(self, taken: TracesTaken) -> None:
        self._recorded = taken.execution
        self._under_way.append(taken.execution)

    async def _wait_for_room(self) -> None:
        while len(self._under_way) >= _BATCHES_UNDER_WAY:
            if await self._log.has(subjects.execution(self._under_way[0], "finished")):
                self._under_way.popleft()
            else:
                await asyncio.sleep(0.02)

    async def _forget(self, traces: list[Trace]) -> None:
        for sequence in self._open.remove(traces):
            await self._log.spans.delete(sequence, overwrite=False)
