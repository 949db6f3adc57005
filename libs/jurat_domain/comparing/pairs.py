"""Comparing one agent with its base."""

from collections.abc import Sequence
from statistics import fmean, median

from pydantic import Field

from jurat_domain.agents.changes import AgentChanges
from jurat_domain.base import Model
from jurat_domain.comparing.answer import Answer, Outcome
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.flips import Flip, flips
from jurat_domain.comparing.intervals import Interval, Tally, paired_difference
from jurat_domain.comparing.scores import ScoreChange, score_change
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.comparing.tag_changes import TagChange, tag_changes
from jurat_domain.scoring import MAX_UNJUDGED_SHARE


class Estimate(Answer):
    difference: float | None = Field(description="Percentage points, new minus base. Null with nothing to compare.")
    interval: Interval = Field(description="The difference's interval, at 95% for all pairs together.")
    too_much_unjudged: bool


class Side(Model):
    """One agent's figures on the compared scenarios."""

    agent: str
    version: int
    pass_rate: float | None = Field(description="Over the runs that count. Scenarios have equal weight.")
    slots: int
    unjudged: int
    median_seconds: float | None
    mean_cost: float | None = Field(description="The agent's US dollars per run, where known.")


class AgentComparison(Estimate):
    base: Side
    new: Side
    scenarios: int = Field(description="How many scenarios have a counted run on both sides.")
    score: ScoreChange | None = Field(description="The change in judged scores.")
    flips: list[Flip] = Field(description="The worst first.")
    tags: list[TagChange] = Field([], description="The worst first. Empty if no scenario has a tag.")
    changes: AgentChanges


def compare_pair(
    before: Column, after: Column, without_base: Column, all_suspects: Sequence[Suspect], comparisons: int
) -> AgentComparison:
    paired = enumerate(zip(before.repetitions, after.repetitions, strict=True))
    tallies = {row: (b.tally, n.tally) for row, (b, n) in paired if b.tally.runs and n.tally.runs}
    difference, (low, high) = paired_difference([*tallies.values()], comparisons) if tallies else (None, (-100, 100))
    total: Outcome = "improved" if low > 0 else "inconclusive"
    if high < 0:
        total = "regressed"
    flipped = flips(before, after, tallies)
    suspects = [suspect for suspect in all_suspects if suspect.agent == after.label]
    answer = answer_for([after, without_base], suspects, total)
    answer.fixed = [flip.scenario for flip in flipped if not flip.base.passed and flip.difference == 1]
    return AgentComparison(
        **vars(answer),
        difference=difference,
        interval=(low, high),
        too_much_unjudged=is_too_unjudged([after, without_base]),
        base=_side(before, [b for b, _ in tallies.values()]),
        new=_side(after, [n for _, n in tallies.values()]),
        scenarios=len(tallies),
        score=score_change(before, after),
        flips=flipped,
        tags=tag_changes(before, after, without_base),
        changes=AgentChanges.between(before.agent, after.agent),
    )


def answer_for(columns: Sequence[Column], suspects: Sequence[Suspect], total: Outcome) -> Answer:
    """Decide one agent's answer. `total` is the outcome going by its overall pass rate alone."""
    statuses = {suspect.status for suspect in suspects}
    regressed = total == "regressed" or "broken" in statuses
    cannot_tell = not regressed and ("unconfirmed" in statuses or is_too_unjudged(columns))
    names: dict[str, list[str]] = {"broken": [], "flaky": [], "unconfirmed": [], "still_failing": []}
    for suspect in suspects:
        names["broken" if regressed and suspect.only_fails else suspect.status].append(suspect.scenario)
    suspected = {suspect.scenario for suspect in suspects}
    for column in columns:
        for row, each in enumerate(column.repetitions):
            if each.tally.passed < each.tally.runs and column.scenario(row) not in suspected:
                names["flaky" if each.tally.passed else "still_failing"].append(column.scenario(row))
    outcome: Outcome = "inconclusive" if cannot_tell else total
    if regressed:
        outcome = "regressed"
    return Answer(outcome=outcome, cannot_tell=cannot_tell, fixed=[], **names)


def is_too_unjudged(columns: Sequence[Column]) -> bool:
    unjudged = sum(column.is_counted.count(False) for column in columns)
    return unjudged > MAX_UNJUDGED_SHARE * sum(len(column.is_counted) for column in columns)


def _side(column: Column, tallies: Sequence[Tally]) -> Side:
    seconds, costs = column.counted_values(column.table.seconds), column.counted_values(column.table.costs)
    return Side(
        agent=column.agent.id,
        version=column.agent.version,
        pass_rate=100 * fmean([passed / runs for passed, runs in tallies]) if tallies else None,
        slots=len(column.is_counted),
        unjudged=column.is_counted.count(False),
        median_seconds=median(seconds) if seconds else None,
        mean_cost=fmean(costs) if costs else None,
    )
