"""Watches pooled verdicts, and logs the changes that webhooks tell of. Any number of replicas may do so."""

import asyncio
from contextlib import suppress
from time import monotonic

import structlog

from jurat_api.backend import Backend, log_timeout
from jurat_api.standing import read_verdicts
from jurat_bus import subjects
from jurat_bus.log import now
from jurat_commands import experiments
from jurat_domain.events import VerdictStood, VersionRegressed
from jurat_domain.experiment import Experiment
from jurat_domain.monitoring.alerts import is_clearly_worse, seconds_to_hold
from jurat_domain.monitoring.pooling import VersionPool
from jurat_domain.refusals import Refusal
from jurat_domain.staleness import StandingVerdict, VerdictQuery
from jurat_domain.standing import full_selector
from jurat_domain.versions import split_selector
from jurat_views.pools import Window

logger = structlog.get_logger()

_PAUSE = 1
_PAUSE_PER_SECOND_OF_WORK = 20


class Alerts:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._differs_since: dict[tuple[str, str], tuple[str, float]] = {}
        """By project and subject: the verdict that is not announced yet, and since when it has held."""

    async def watch(self) -> None:
        while True:
            began = monotonic()
            try:
                await self._look_at_all()
            except Exception:
                logger.exception("pooled verdicts could not be watched")
            await asyncio.sleep(min(60, _PAUSE + _PAUSE_PER_SECOND_OF_WORK * (monotonic() - began)))

    async def _look_at_all(self) -> None:
        with suppress(Refusal):  # The log or the read models are away.
            if pools := await self._backend.queries.rows("all_pools"):
                await self._backend.catch_up()  # Tables that are being rebuilt would tell old news.
            for project, experiment, agent in pools:
                with suppress(Refusal):
                    async with log_timeout():
                        await self._look_at(self._backend.of(project), experiment, agent)

    async def _look_at(self, jurat: Backend, experiment_id: str, agent: str) -> None:
        experiment = await experiments.current(jurat.log, experiment_id)
        selectors = [selector for selector in experiment.agents if split_selector(selector)[0] == agent] or [agent]
        for selector in selectors:
            # Read the last message first, so that a replica with older figures loses the race to append.
            subject = subjects.standing(experiment_id, full_selector(selector))
            last, sequence = await jurat.log.last_with_sequence(subject, VerdictStood)
            for standing in (await read_verdicts(jurat, VerdictQuery(experiment=experiment_id, agent=selector))).data:
                if self._is_due((jurat.log.project, subject), last, standing, experiment):
                    await jurat.log.append(_stood(standing, last), sequence)
                if standing.pool and standing.pool.versions and standing.execution:
                    await _compare_versions(jurat, experiment, agent, standing.pool.versions[0], standing.execution)

    def _is_due(
        self, key: tuple[str, str], last: VerdictStood | None, standing: StandingVerdict, experiment: Experiment
    ) -> bool:
        verdict, announced = standing.verdict or "none", last.verdict if last else None
        has_runs = bool(standing.counts and standing.counts.total)
        if verdict == announced or not (last or has_runs):
            self._differs_since.pop(key, None)
            return False
        if self._differs_since.get(key, ("", 0))[0] != verdict:
            self._differs_since[key] = verdict, monotonic()
        hold = seconds_to_hold(announced, verdict, standing.pass_rate or 0, experiment.passing_rate, experiment.window)
        return monotonic() - self._differs_since[key][1] >= hold


def _stood(standing: StandingVerdict, last: VerdictStood | None) -> VerdictStood:
    return VerdictStood(
        at=now(),
        experiment=standing.experiment,
        selector=full_selector(standing.agent),
        agent_version=standing.agent_version or (last.agent_version if last else 0),
        execution=standing.execution or (last.execution if last else ""),
        launched_at=now(),
        verdict=standing.verdict or "none",
        previous_verdict=last.verdict if last else None,
        counts=standing.counts,
    )


async def _compare_versions(
    jurat: Backend, experiment: Experiment, agent: str, new: VersionPool, execution: str
) -> None:
    version = new.agent_version
    if version == 1 or new.counts.passed == new.counts.total:
        return
    if await jurat.log.has(subjects.one(VersionRegressed, experiment.id, agent, version)):
        return
    base = await Window(jurat.queries, experiment.id, agent, now(), experiment.window).base_of(version)
    if base and is_clearly_worse(new.counts, base[1]):
        regressed = VersionRegressed(
            at=now(),
            experiment=experiment.id,
            agent=agent,
            agent_version=version,
            counts=new.counts,
            base_version=base[0],
            base_counts=base[1],
            execution=execution,
        )
        await jurat.log.append(regressed)
