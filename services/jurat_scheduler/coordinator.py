"""Takes one execution from its launch to its end. Every step is a conditional append, safe to repeat."""

import asyncio
from contextlib import suppress

from jurat_bus import subjects
from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Corrupt, Log, Newer, Stored, now
from jurat_domain.events import ExecutionLaunched, ExecutionStopped, RunEnded, RunFailed, VerdictComputed
from jurat_domain.plan import run_id
from jurat_domain.progress import Progress, verdict_computed
from jurat_domain.scoring import Decision
from jurat_scheduler.dispatch import dispatch
from jurat_scheduler.rounds import launch_next_round
from jurat_scheduler.router import EventRouter
from jurat_scheduler.spending import enforce_max_cost

WIND_DOWN = 3
"""Seconds for runners and judges to record partial work after a stop."""


class ExecutionCoordinator:
    def __init__(self, log: Log, launch: ExecutionLaunched) -> None:
        self._log, self._launch = log, launch
        self._progress = Progress(launch)
        self._changed = asyncio.Event()
        self._unreadable: list[Stored] = []
        self._dispatches: dict[int, asyncio.Task[None]] = {}

    async def run(self, router: EventRouter, since: int) -> None:
        progress = self._progress
        async with router.routing(self._log, progress.execution, since, self._apply):
            if progress.finished:
                return
            try:
                await self._keep_slots_queued(since)
            except* NewerEvent as newer:
                raise newer.exceptions[0] from None
        if progress.plan.confirming and not progress.stop:
            progress.stop = await launch_next_round(self._log, self._launch, progress.plan.confirming)
        await self._log.append(progress.finish(now()))

    async def _keep_slots_queued(self, since: int) -> None:
        progress = self._progress
        async with asyncio.TaskGroup() as group:
            cost_watch = group.create_task(
                enforce_max_cost(self._log, progress.execution, progress.plan.max_cost, since)
            )
            while not progress.complete and not progress.stop and not progress.finished:
                self._changed.clear()
                while self._unreadable:
                    stored = self._unreadable.pop()
                    stored.require_known()
                    await self._log.halt_if_corrupt(stored)
                for queued in progress.advance(now()):
                    self._dispatches[queued.slot] = group.create_task(dispatch(self._log, progress.plan, queued))
                await self._changed.wait()
            if progress.stop:
                await self._wind_down(progress.stop)
            for task in (cost_watch, *self._dispatches.values()):
                task.cancel()

    def _apply(self, stored: Stored) -> None:
        event = stored.event
        if isinstance(event, Corrupt) and stored.subject.endswith(".stopped"):
            event = ExecutionStopped(at=now(), execution=self._launch.execution, status="halted", reason=event.cause)
        self._progress.apply(event)
        if isinstance(event, Newer | Corrupt):
            self._unreadable.append(stored)
        elif isinstance(event, VerdictComputed) and (task := self._dispatches.pop(event.slot, None)):
            task.cancel()
        self._changed.set()

    async def _wind_down(self, stop: ExecutionStopped) -> None:
        progress = self._progress
        # Also wait for any further slots that an earlier replica queued.
        for queued in progress.advance(now()):
            if not await self._log.has(subjects.run(queued.run_id, ">")):
                progress.under_way.discard(queued.slot)
        with suppress(TimeoutError):
            async with asyncio.timeout(WIND_DOWN):
                while progress.under_way:
                    self._changed.clear()
                    await self._changed.wait()
        await asyncio.gather(*(self._cancel_run(run_id(progress.execution, slot), stop) for slot in progress.under_way))

    async def _cancel_run(self, run: str, stop: ExecutionStopped) -> None:
        await self._log.append(RunFailed(at=now(), run_id=run, status="cancelled", message=stop.reason))
        ending = await self._log.last(subjects.run(run, "ended"), RunEnded, records=False)
        decision = Decision("none", reason=ending.status if isinstance(ending, RunFailed) else "cancelled")
        await self._log.append(verdict_computed(self._progress.plan, run, decision, now()))
        if recorded := await self._log.last(subjects.run(run, "verdict"), VerdictComputed):
            self._progress.apply(recorded)
