"""Chooses the base to compare an agent's execution with, when nobody names one."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple, Self

from jurat_domain.events import ExecutionFinished
from jurat_domain.execution import Execution
from jurat_domain.figures import AgentFigures
from jurat_domain.standing import full_selector, is_full_run


class Candidate(NamedTuple):
    """One agent in an execution that may serve as a base."""

    execution: str
    agent: str
    agent_version: int
    selector: str
    is_full: bool
    ran_at: datetime
    launched_at: datetime
    revision: int | None = None
    """The experiment's revision, where it is known."""

    @classmethod
    def of(cls, ended: ExecutionFinished, agent: AgentFigures) -> Self:
        times = ended.ran_at or ended.launched_at, ended.launched_at
        return cls(ended.execution, agent.id, agent.version, agent.selector, is_full_run(ended), *times)


def can_be_base(ended: ExecutionFinished | Execution, agent: AgentFigures) -> bool:
    """Whether it ran to its end, and most of the agent's runs were judged."""
    is_test = not ended.confirms and not ended.published
    return is_test and ended.status == "finished" and not is_mostly_unjudged(agent)


def is_mostly_unjudged(agent: AgentFigures) -> bool:
    return 2 * agent.counts.unjudged >= agent.counts.total


def previous_of(
    selector: str, version: int, candidates: Iterable[Candidate], revision: int | None = None
) -> Candidate | None:
    """Choose among the agent's earlier executions. The caller leaves out those whose agent ran later.

    One of all scenarios comes first. Then take the last that ran under this selector, or else the nearest version
    that is not newer. Of an execution and its rejudges, take one of the same revision, or else the last.
    """
    wanted = full_selector(selector)

    def rank(each: Candidate) -> tuple[bool, bool, int, datetime, bool, datetime]:
        is_same = full_selector(each.selector) == wanted
        nearness = 0 if is_same else each.agent_version
        return each.is_full, is_same, nearness, each.ran_at, each.revision == revision, each.launched_at

    usable = (each for each in candidates if each.agent_version <= version or full_selector(each.selector) == wanted)
    return max(usable, key=rank, default=None)


class Bases(NamedTuple):
    agent: AgentFigures
    previous: Candidate | None
    last_version: Candidate | None
    """Of the nearest lower version that was tested."""


def bases_for(execution: Execution, candidates: Iterable[Candidate]) -> list[Bases]:
    """Choose for each agent. Order goes by when the agent ran, so that rejudging old runs does not make them new."""
    if execution.status == "running" or execution.confirms or execution.published:
        return []
    earlier = [each for each in candidates if each.ran_at < execution.ran_at]
    revision, found = execution.experiment_revision, []
    for agent in execution.agents:
        own = [each for each in earlier if each.agent == agent.id]
        lower = [each for each in own if each.agent_version < agent.version]
        previous = previous_of(agent.selector, agent.version, own, revision)
        last_version = previous_of(f"{agent.id}@{agent.version}", agent.version, lower, revision)
        found.append(Bases(agent, previous, last_version))
    return found
