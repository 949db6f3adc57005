"""Turns an execution's bases into links to comparisons."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from jurat_domain.comparing.previous import Bases, Candidate
from jurat_domain.execution import Execution
from jurat_domain.figures import AgentFigures


class Link(NamedTuple):
    text: str
    href: str


def to_previous(execution: Execution, bases: Sequence[Bases]) -> list[Link]:
    """Give one link if all agents have the same base, and otherwise one for each agent that has any."""
    found = [(each.agent, each.previous) for each in bases if each.previous]
    pairs_by_itself = len(found) == len(bases) and all(agent.selector == base.selector for agent, base in found)
    if pairs_by_itself and len({base.execution for _, base in found}) == 1:
        return [Link("Compare with previous", f"/compare?base={found[0][1].execution}&new={execution.id}")]
    return [_for_agent(execution, agent, base, "previous") for agent, base in found]


def to_last_version(execution: Execution, bases: Sequence[Bases]) -> list[Link]:
    """Link to each agent's last version, where the previous execution tested another, such as this one."""
    return [
        _for_agent(execution, agent, last, f"{last.agent}@{last.agent_version}")
        for agent, previous, last in bases
        if last and not (previous and previous.agent_version == last.agent_version)
    ]


def _for_agent(execution: Execution, agent: AgentFigures, base: Candidate, name: str) -> Link:
    query = {"base": base.execution, "new": execution.id, "base_agent": base.selector, "new_agent": agent.selector}
    who = f" {agent.id}@{agent.version}" if len(execution.agents) > 1 else ""
    return Link(f"Compare{who} with {name}", f"/compare?{urlencode(query)}")
