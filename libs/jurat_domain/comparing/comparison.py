"""Whether a change made an agent better or worse, scenario by scenario."""

from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal

from pydantic import Field

from jurat_domain.agents.changes import AgentChanges
from jurat_domain.base import Model
from jurat_domain.comparing.flips import Column, Flip, flips
from jurat_domain.comparing.intervals import Interval, Tally, paired_difference
from jurat_domain.comparing.pairing import label, pair_agents, pair_within
from jurat_domain.comparing.sheet import Sheet
from jurat_domain.plan import PinnedJudge

MAX_UNJUDGED = 0.1
"""The share of either side's slots beyond which only a regression can still be told."""


class Finding(Model):
    outcome: Literal["regressed", "improved", "inconclusive"]
    difference: float | None = Field(description="Percentage points, new minus base. Null with nothing to compare.")
    interval: Interval = Field(description="Of the difference, at 95% for all pairs of agents together.")
    cannot_tell: bool = Field(description="Too much is unjudged, or no scenario is the same on both sides.")


class Side(Model):
    """One agent, on the scenarios that are compared."""

    agent: str
    version: int
    pass_rate: float | None = Field(description="Of the runs that count, each scenario with the same weight.")
    slots: int
    unjudged: int
    median_seconds: float | None
    mean_cost: float | None = Field(description="The agent's, in US dollars a run, of the runs whose cost is known.")


class AgentComparison(Finding):
    base: Side
    new: Side
    scenarios: int = Field(description="How many have a run that counts on both sides.")
    broken: list[str] = Field(description="Scenarios that passed every repetition and now fail every one.")
    fixed: list[str] = Field(description="The reverse.")
    flips: list[Flip] = Field(description="The worst first.")
    changes: AgentChanges


class Comparison(Finding):
    """The outcome, difference and interval are those of the pair of agents that decides."""

    experiment: str
    base: str
    new: str
    agents: list[AgentComparison]
    unpaired_agents: list[str]
    changed_scenarios: list[str] = Field(description="Left out, like the added and the removed.")
    added_scenarios: list[str]
    removed_scenarios: list[str]
    base_judge: PinnedJudge | None
    new_judge: PinnedJudge | None
    judge_changed: bool


def compare(base: Sheet, new: Sheet | None, base_agent: str | None = None, new_agent: str | None = None) -> Comparison:
    """Without `new`, agents of `base` are compared with each other."""
    if new is None:
        new, pairs = base, pair_within(base.agents, base_agent, new_agent)
    else:
        pairs = pair_agents(base.agents, new.agents, base_agent, new_agent)
    before, after = ({id: n for n, id in enumerate(side.scenarios)} for side in (base, new))
    shared = [id for id in after if id in before]
    same = [id for id in shared if base.digests[before[id]] == new.digests[after[id]]]
    in_base, in_new = [before[id] for id in same], [after[id] for id in same]
    agents = [_compare_agents(Column(base, b, in_base), Column(new, n, in_new), len(pairs)) for b, n in pairs]
    deciding = min(
        agents, key=lambda a: (a.outcome != "regressed", not a.cannot_tell, a.outcome != "improved", a.difference or 0)
    )
    unpaired = [a for at, a in enumerate(base.agents) if at not in {b for b, _ in pairs}]
    unpaired += [a for at, a in enumerate(new.agents) if at not in {n for _, n in pairs}]
    return Comparison(
        **{field: getattr(deciding, field) for field in Finding.model_fields},
        experiment=new.execution.experiment,
        base=base.execution.id,
        new=new.execution.id,
        agents=agents,
        unpaired_agents=[] if base is new or base_agent or new_agent else [label(agent) for agent in unpaired],
        changed_scenarios=[id for id in shared if base.digests[before[id]] != new.digests[after[id]]],
        added_scenarios=[id for id in after if id not in before],
        removed_scenarios=[id for id in before if id not in after],
        base_judge=base.judge,
        new_judge=new.judge,
        judge_changed=None not in (base.judge, new.judge) and base.judge != new.judge,
    )


def _compare_agents(before: Column, after: Column, comparisons: int) -> AgentComparison:
    paired = enumerate(zip(before.repetitions, after.repetitions, strict=True))
    tallies = {row: (b.tally, n.tally) for row, (b, n) in paired if b.tally.runs and n.tally.runs}
    base, new = _side(before, [b for b, _ in tallies.values()]), _side(after, [n for _, n in tallies.values()])
    difference, (low, high) = paired_difference([*tallies.values()], comparisons) if tallies else (None, (-100, 100))
    thin = not tallies or any(side.unjudged > MAX_UNJUDGED * side.slots for side in (base, new))
    flipped = sorted(flips(before, after, tallies), key=lambda flip: flip.difference)
    return AgentComparison(
        outcome="regressed" if high < 0 else "improved" if low > 0 and not thin else "inconclusive",
        difference=difference,
        interval=(low, high),
        cannot_tell=thin and high >= 0,
        base=base,
        new=new,
        scenarios=len(tallies),
        broken=[flip.scenario for flip in flipped if flip.difference == -1],
        fixed=[flip.scenario for flip in flipped if flip.difference == 1],
        flips=flipped,
        changes=AgentChanges.between(before.agent, after.agent),
    )


def _side(column: Column, tallies: Sequence[Tally]) -> Side:
    seconds, costs = column.known(column.sheet.seconds), column.known(column.sheet.costs)
    return Side(
        agent=column.agent.id,
        version=column.agent.version,
        pass_rate=100 * fmean([passed / runs for passed, runs in tallies]) if tallies else None,
        slots=len(column.counting),
        unjudged=column.counting.count(False),
        median_seconds=median(seconds) if seconds else None,
        mean_cost=fmean(costs) if costs else None,
    )
