"""Records traces as runs. Every step is a conditional append, safe to repeat."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands import agents, experiments
from jurat_commands.masking import mask_ending
from jurat_commands.plans import plan_of
from jurat_domain.endings import ending_of
from jurat_domain.events import ExecutionLaunched, RunOutdated, TraceRecorded, TracesTaken
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.launch import LaunchOptions, pin_judge
from jurat_domain.limits import MAX_TAGS
from jurat_domain.monitoring.traces import Trace
from jurat_domain.plan import PinnedAgent, Plan, run_id, split_run_id
from jurat_domain.record import Transcript
from jurat_domain.refusals import NotFound, Refusal
from jurat_domain.secrets import Secrets
from jurat_domain.versions import split_selector
from jurat_formats.env_secrets import env_secrets
from jurat_formats.otlp.runs import adds_to_record, transcript_of


@dataclass(frozen=True)
class TraceRuns:
    log: Log
    experiment: str
    agent: str
    secrets: Secrets
    default_judge: str | None

    async def is_recorded(self, trace: Trace) -> bool:
        """Whether the trace is a run already. If so, and its new spans would have changed the record, say so."""
        recorded = await self.log.last(subjects.trace(self.experiment, self.agent, trace.id), TraceRecorded)
        if recorded and adds_to_record(trace, recorded.spans):
            for run in recorded.runs:
                if not await self.log.is_deleted(split_run_id(run)[0]):
                    await self.log.append(RunOutdated(at=now(), run_id=run))
        return recorded is not None

    async def is_done(self, taken: TracesTaken) -> bool:
        return await self.log.has(subjects.trace(self.experiment, self.agent, taken.traces[-1]))

    async def version_of(self, revision: str | None, experiment: ExperimentRevision) -> int:
        """Find or make the version of a `service.version`. Without one, take the version that the experiment names."""
        if revision:
            return (await agents.deploy(self.log, self.agent, self.secrets.mask(revision), reported=True)).version
        for selector in experiment.agents:
            with suppress(NotFound):
                if split_selector(selector)[0] == self.agent:
                    return (await agents.select(self.log, selector)).version
        return (await agents.select(self.log, self.agent)).version

    async def record(self, taken: TracesTaken, traces: list[Trace]) -> None:
        if not await self.log.was_launched(taken.execution):
            launch = ExecutionLaunched(
                at=now(), execution=taken.execution, plan=await self._plan(taken), launched_by="traces", unlisted=True
            )
            await self.log.append(launch)
        runs: list[list[str]] = [[] for _ in traces]
        with suppress(NotFound):  # The execution was cancelled and deleted meanwhile.
            runs = await self._append_endings(taken, traces)
        place = {"at": now(), "experiment": self.experiment, "agent": self.agent}
        *others, last = (
            TraceRecorded(**place, trace=trace.id, spans=list(trace.spans), runs=own)
            for trace, own in zip(traces, runs, strict=True)
        )
        await asyncio.gather(*map(self.log.append, others))
        await self.log.append(last)  # It marks the batch as done.

    async def _append_endings(self, taken: TracesTaken, traces: list[Trace]) -> list[list[str]]:
        """Give each trace a run in each scenario, and return their ids."""
        plan = await plan_of(self.log, taken.execution)
        secrets = self.secrets.including(env_secrets())
        transcripts = await asyncio.to_thread(lambda: list(map(transcript_of, traces)))

        async def append(slot: int, trace: Trace, transcript: Transcript) -> None:
            scenario = plan.slot(slot).scenario
            ending = ending_of(run_id(taken.execution, slot), transcript, scenario.budget, now())
            ending.imported_from, ending.seconds = trace.id, trace.seconds
            ending.tags = [secrets.mask(tag) for tag in trace.tags[:MAX_TAGS]]
            await self.log.append(await mask_ending(ending, secrets, scenario))

        count = len(traces)
        await asyncio.gather(
            *(append(slot, traces[slot % count], transcripts[slot % count]) for slot in range(plan.total))
        )
        return [[run_id(taken.execution, slot) for slot in range(first, plan.total, count)] for first in range(count)]

    async def _plan(self, taken: TracesTaken) -> Plan:
        experiment = await experiments.current(self.log, self.experiment)
        selector = f"{self.agent}@{taken.agent_version}"
        judge = None
        with suppress(Refusal):  # Without a judge, the checks still run, and each question says that it has none.
            judge = pin_judge(experiment, None, self.default_judge)
        return Plan(
            experiment=experiment,
            all_scenarios=True,
            agents=[PinnedAgent(**vars(await agents.select(self.log, selector)), selector=selector)],
            judge=judge,
            repetitions=len(taken.traces),
            concurrency=experiment.concurrency,
            patience=LaunchOptions().patience,
            origin="trace",
        )
