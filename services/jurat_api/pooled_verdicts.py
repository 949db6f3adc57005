"""Gives the standing verdict of an agent whose runs are published."""

from datetime import timedelta

from jurat_api.backend import Backend
from jurat_bus import subjects
from jurat_commands import agents, experiments
from jurat_domain.events import JudgeSpent
from jurat_domain.experiment import Experiment
from jurat_domain.monitoring.pooling import OVERDUE_SECONDS, Pool, VersionPool, pool_of, worst_in_use
from jurat_domain.monitoring.spending import spent_on, why_paused
from jurat_domain.refusals import NotFound
from jurat_domain.scoring import Counts
from jurat_domain.staleness import StaleReason, StandingVerdict, Today, judge_changed
from jurat_domain.versions import split_selector
from jurat_views.pools import Passes, Window


async def pooled_verdict(jurat: Backend, experiment_id: str, selector: str, today: Today) -> StandingVerdict:
    experiment = await experiments.current(jurat.log, experiment_id)
    agent, choice = split_selector(selector)
    window = Window(jurat.queries, experiment_id, agent, today.now, experiment.window)
    versions = await window.versions(experiment.passing_rate)
    pool = Pool(window=window.seconds, versions=[each for each, _ in versions.values()])
    pool.paused = await _why_paused(jurat, experiment, today)
    verdict = StandingVerdict(
        experiment=experiment_id, agent=selector, verdict="none", counts=Counts(total=0), pool=pool
    )
    try:
        selected = await agents.select(jurat.log, selector)
    except NotFound:  # Its label is not set yet.
        return verdict
    own = next((each for each in pool.versions if each.agent_version == selected.version), None)
    own = own or pool_of(selected.version, Counts(total=0), 100)
    if choice == "latest":
        own = worst_in_use(own, selected.created_at, pool)
    passes = versions[own.agent_version][1] if own.agent_version in versions else Passes(set(), [])
    if own.counts.unjudged:
        pool.unjudged = await window.unjudged_causes(own.agent_version)
    holds: dict[StaleReason, bool] = {
        "agent_changed": own.agent_version != selected.version and own.verdict == "pass",
        "experiment_changed": bool(passes.digests) and not passes.digests <= _digests(experiment),
        "judge_changed": any(
            [judge_changed((await jurat.queries.execution(id)).judge, today) for id in passes.executions]
        ),
        "expired": _is_expired(own, experiment, today),
        "behind": await _is_behind(jurat, experiment, agent, today),
    }
    figures = {
        name: getattr(own, name) for name in ("agent_version", "verdict", "pass_rate", "counts", "interval", "ran_at")
    }
    stale = {"stale": any(holds.values()), "stale_reasons": [reason for reason, held in holds.items() if held]}
    return verdict.model_copy(update=figures | stale | {"execution": await window.newest_execution()})


def _digests(experiment: Experiment) -> set[str]:
    return {digest[:12] for digest in experiment.scenario_digests()}


def _is_expired(own: VersionPool, experiment: Experiment, today: Today) -> bool:
    return bool(own.ran_at and experiment.max_age and (today.now - own.ran_at).total_seconds() > experiment.max_age)


async def _is_behind(jurat: Backend, experiment: Experiment, agent: str, today: Today) -> bool:
    """Whether spans have waited longer than any trace may, as when no importer runs."""
    if not experiment.monitor or not await jurat.log.spans.info():
        return False
    oldest = await jurat.log.spans.oldest(subjects.spans(experiment.id, agent))
    patience = timedelta(seconds=experiment.monitor.timeout + experiment.monitor.settle + OVERDUE_SECONDS)
    return oldest is not None and oldest < today.now - patience


async def _why_paused(jurat: Backend, experiment: Experiment, today: Today) -> str | None:
    if not experiment.monitor or not (limit := experiment.monitor.max_daily_cost):
        return None
    last = await jurat.log.last(subjects.spending(experiment.id), JudgeSpent)
    return why_paused(spent_on(today.now.date(), last), limit)
