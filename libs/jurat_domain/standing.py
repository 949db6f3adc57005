"""Choose an experiment and agent's standing verdict: that of the newest finished execution of all scenarios."""

from datetime import datetime

from jurat_domain.events import ExecutionFinished, VerdictStood
from jurat_domain.execution import Execution
from jurat_domain.versions import split_selector


def full_selector(selector: str) -> str:
    agent, choice = split_selector(selector)
    return f"{agent}@{choice}"


def in_place_of_named(tested: list[str]) -> list[str]:
    """Choose whose verdicts an experiment shows if it names no agent: those that it was launched with.

    Leave out `bot@3` beside `bot`, since it ran only to be compared, and would otherwise stand for ever.
    """
    moving = {agent for agent, choice in map(split_selector, tested) if not choice.isdecimal()}
    shown = []
    for selector in sorted(tested):
        agent, choice = split_selector(selector)
        if not (choice.isdecimal() and agent in moving):
            shown.append(selector.removesuffix("@latest"))
    return shown


def is_full_run(ended: ExecutionFinished | Execution) -> bool:
    return ended.status == "finished" and ended.all_scenarios and not (ended.bypasses_runner or ended.published)


def candidates(finished: ExecutionFinished) -> list[VerdictStood]:
    if not is_full_run(finished):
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


def recency(stood: VerdictStood, ran_at: datetime | None) -> tuple[datetime, datetime, str]:
    """Sort first by when the agent ran, so that rejudging old runs does not displace a newer execution's verdict."""
    return ran_at or stood.launched_at, stood.launched_at, stood.execution
