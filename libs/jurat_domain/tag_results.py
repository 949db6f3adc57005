"""An execution's results for each tag."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.execution import Execution
from jurat_domain.scoring import Counts


class TagResult(Model):
    tag: str | None = Field(description="Null for the scenarios that have no tag.")
    scenarios: int
    pass_rate: float
    counts: Counts
    agents: list[Counts] = Field(description="In the order of the execution's agents.")


class TagBreakdown(Model):
    tags: list[TagResult] = Field(description="The worst first, the untagged last. Empty if no scenario has a tag.")
    more: int = Field(0, description="How many tags the limit left out.")


class Decided(NamedTuple):
    """One agent's slots that have a verdict."""

    passed: int = 0
    failed: int = 0
    agent_faults: int = 0
    unjudged: int = 0


class TagTally(NamedTuple):
    tag: str | None
    scenarios: int
    agents: list[Decided]


def break_down(execution: Execution, tallies: Sequence[TagTally], limit: int | None) -> TagBreakdown:
    """Rank the tags, and keep `limit` of them beside the untagged scenarios."""
    tagged = sorted((tally for tally in tallies if tally.tag), key=lambda tally: _worst_first(execution, tally))
    shown = tagged[:limit]
    untagged = [tally for tally in tallies if not tally.tag]
    return TagBreakdown(tags=[_result(execution, tally) for tally in shown + untagged], more=len(tagged) - len(shown))


def _worst_first(execution: Execution, tally: TagTally) -> tuple[float, int, str | None]:
    total = tally.scenarios * execution.repetitions * len(tally.agents)
    decided = sum(map(sum, tally.agents)) if execution.status == "running" else total
    not_passed = decided - sum(agent.passed for agent in tally.agents)
    return -not_passed / total, -total, tally.tag


def _result(execution: Execution, tally: TagTally) -> TagResult:
    agents = [Counts(total=tally.scenarios * execution.repetitions, **agent._asdict()) for agent in tally.agents]
    if execution.status != "running":
        agents = [counts.closed() if counts.decided < counts.total else counts for counts in agents]
    counts = Counts.sum(agents) if len(agents) > 1 else agents[0]
    return TagResult(tag=tally.tag, scenarios=tally.scenarios, pass_rate=counts.pass_rate, counts=counts, agents=agents)
