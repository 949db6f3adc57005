"""The standing verdict of an experiment and agent selector: that of its newest launch that ran all to the end."""

from datetime import datetime

from jurat_domain.events import ExecutionFinished, VerdictStood
from jurat_domain.versions import split_selector


def full_selector(selector: str) -> str:
    agent, choice = split_selector(selector)
    return f"{agent}@{choice or 'latest'}"


def candidates(finished: ExecutionFinished) -> list[VerdictStood]:
    if finished.status != "finished" or not finished.all_scenarios:
        return []
    return [
        VerdictStood(
            at=finished.at,
            experiment=finished.experiment,
            selector=full_selector(agent.selector),
            agent_version=agent.version,
            execution=finished.execution,
            launched_at=finished.launched_at,
            verdict=agent.verdict,
        )
        for agent in finished.agents
        if agent.verdict
    ]


def launch_order(stood: VerdictStood) -> tuple[datetime, str]:
    return stood.launched_at, stood.execution


def succeed(standing: VerdictStood | None, candidate: VerdictStood, at: datetime) -> VerdictStood | None:
    """None for an older execution or a repeat."""
    if standing and launch_order(candidate) <= launch_order(standing):
        return None
    return candidate.model_copy(update={"at": at, "previous_verdict": standing and standing.verdict})
