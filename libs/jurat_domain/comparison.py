"""Whether a change made an agent better or worse, scenario by scenario."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, median
from typing import Literal

from pydantic import Field

from jurat_domain.agent_changes import AgentChanges
from jurat_domain.base import Model
from jurat_domain.intervals import Interval, Tally, paired_difference
from jurat_domain.outcomes import Outcomes, RunOutcome, ScenarioOutcomes
from jurat_domain.pairing import label, pair_agents, pair_within
from jurat_domain.plan import PinnedAgent, PinnedJudge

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


class Share(Model):
    passed: int
    runs: int


class EvaluationFlip(Model):
    id: str
    base: Share
    new: Share


class Flip(Model):
    """A scenario whose pass rate moved, or that of one of its evaluations."""

    scenario: str
    base: Share
    new: Share
    evaluations: list[EvaluationFlip]

    @property
    def difference(self) -> float:
        return self.new.passed / self.new.runs - self.base.passed / self.base.runs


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


def compare(
    base: Outcomes, new: Outcomes | None, base_agent: str | None = None, new_agent: str | None = None
) -> Comparison:
    """Without `new`, agents of `base` are compared with each other."""
    if new is None:
        new, pairs = base, pair_within(base.agents, base_agent, new_agent)
    else:
        pairs = pair_agents(base.agents, new.agents, base_agent, new_agent)
    before, after = ({scenario.id: scenario for scenario in side.scenarios} for side in (base, new))
    shared = [(before[id], scenario) for id, scenario in after.items() if id in before]
    same = [(old, scenario) for old, scenario in shared if old.digest == scenario.digest]
    agents = [_compare_agents(same, b, n, base.agents[b], new.agents[n], len(pairs)) for b, n in pairs]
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
        changed_scenarios=[scenario.id for old, scenario in shared if old.digest != scenario.digest],
        added_scenarios=[id for id in after if id not in before],
        removed_scenarios=[id for id in before if id not in after],
        base_judge=base.judge,
        new_judge=new.judge,
        judge_changed=None not in (base.judge, new.judge) and base.judge != new.judge,
    )


def _compare_agents(
    scenarios: Sequence[tuple[ScenarioOutcomes, ScenarioOutcomes]],
    b: int,
    n: int,
    base_agent: PinnedAgent,
    new_agent: PinnedAgent,
    comparisons: int,
) -> AgentComparison:
    tallies, flips = [], []
    for old, scenario in scenarios:
        before, after = _tally(old.runs[b]), _tally(scenario.runs[n])
        if before.runs and after.runs:
            tallies.append((before, after))
            evaluations = _flipped_evaluations(old.runs[b], scenario.runs[n])
            if evaluations or _moved(before, after):
                flips.append(
                    Flip(scenario=scenario.id, base=_share(before), new=_share(after), evaluations=evaluations)
                )
    base = _side(base_agent, [run for old, _ in scenarios for run in old.runs[b]], [t for t, _ in tallies])
    new = _side(new_agent, [run for _, scenario in scenarios for run in scenario.runs[n]], [t for _, t in tallies])
    difference, (low, high) = paired_difference(tallies, comparisons) if tallies else (None, (-100, 100))
    thin = not tallies or any(side.unjudged > MAX_UNJUDGED * side.slots for side in (base, new))
    return AgentComparison(
        outcome="regressed" if high < 0 else "improved" if low > 0 and not thin else "inconclusive",
        difference=difference,
        interval=(low, high),
        cannot_tell=thin and high >= 0,
        base=base,
        new=new,
        scenarios=len(tallies),
        broken=[flip.scenario for flip in flips if flip.difference == -1],
        fixed=[flip.scenario for flip in flips if flip.difference == 1],
        flips=sorted(flips, key=lambda flip: flip.difference),
        changes=AgentChanges.between(base_agent, new_agent),
    )


def _tally(runs: Sequence[RunOutcome]) -> Tally:
    verdicts = [run.verdict for run in runs if run.is_evidence]
    return Tally(verdicts.count("pass"), len(verdicts))


def _moved(base: Tally, new: Tally) -> bool:
    return base.passed * new.runs != new.passed * base.runs


def _share(tally: Tally) -> Share:
    return Share(passed=tally.passed, runs=tally.runs)


def _flipped_evaluations(base: Sequence[RunOutcome], new: Sequence[RunOutcome]) -> list[EvaluationFlip]:
    """Among the judged runs: one that the agent did not complete has no evaluations."""
    judged = [[run.failed for run in runs if run.verdict != "none"] for runs in (base, new)]
    if judged[0] == judged[1]:
        return []
    failures = [Counter(id for failed in side for id in failed) for side in judged]
    flips = []
    for id in sorted(failures[0] | failures[1]):
        before, after = (Tally(len(side) - f[id], len(side)) for side, f in zip(judged, failures, strict=True))
        if _moved(before, after):
            flips.append(EvaluationFlip(id=id, base=_share(before), new=_share(after)))
    return flips


def _side(agent: PinnedAgent, slots: Sequence[RunOutcome], tallies: Sequence[Tally]) -> Side:
    runs = [run for run in slots if run.is_evidence]
    seconds = [run.seconds for run in runs if run.seconds is not None]
    costs = [run.cost for run in runs if run.cost is not None]
    return Side(
        agent=agent.id,
        version=agent.version,
        pass_rate=100 * fmean(tally.passed / tally.runs for tally in tallies) if tallies else None,
        slots=len(slots),
        unjudged=len(slots) - len(runs),
        median_seconds=median(seconds) if seconds else None,
        mean_cost=fmean(costs) if costs else None,
    )
