"""Whether a change made an agent better or worse, scenario by scenario."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from statistics import fmean

from pydantic import Field

from jurat_domain.comparing.answer import Answer
from jurat_domain.comparing.breaks import ONE_PASS, Thresholds, assess, is_suspect, thresholds_for
from jurat_domain.comparing.columns import Column
from jurat_domain.comparing.headline import headline
from jurat_domain.comparing.intervals import NO_RUNS, Tally
from jurat_domain.comparing.outcomes import Confirmation
from jurat_domain.comparing.pairing import label, pair_agents, pair_within
from jurat_domain.comparing.pairs import AgentComparison, Estimate, answer_for, compare_pair, is_too_unjudged
from jurat_domain.comparing.suspects import Share, Suspect
from jurat_domain.comparing.table import OutcomeTable
from jurat_domain.plan import PinnedJudge

_STATUS_ORDER = {"broken": 0, "unconfirmed": 1, "flaky": 2}


class Comparison(Estimate):
    """Two executions compared. The outcome covers all agents; the difference and interval are the worst pair's."""

    summary: str = Field("", description="The answer in one line.")
    experiment: str
    base: str
    new: str
    agents: list[AgentComparison]
    suspects: list[Suspect] = Field(description="The broken first, then the unconfirmed, then the flaky.")
    thresholds: Thresholds = Field(description="The p-value, or the failures in a row, that show a break.")
    confirming: Confirmation
    unpaired_agents: list[str]
    changed_scenarios: list[str] = Field(description="Edited since the base, so each must pass on its own.")
    added_scenarios: list[str] = Field(description="Scenarios that the base did not run.")
    removed_scenarios: list[str] = Field(description="Empty if the new execution ran only some scenarios.")
    base_judge: PinnedJudge | None
    new_judge: PinnedJudge | None
    judge_changed: bool

    def headline(self, quote: Callable[[str], str] = str) -> str:
        """Say in one line what broke, what was fixed and what is flaky. `quote` marks up each id."""
        return f"{quote(self.experiment)}: {headline(self, worst_first(self.agents)[0], self.suspects, quote)}"

    @property
    def to_confirm(self) -> list[Suspect]:
        """The suspects that more runs could settle. There are none once the outcome is decided."""
        if self.outcome == "regressed":
            return []
        unconfirmed = (suspect for suspect in self.suspects if suspect.status == "unconfirmed")
        # If too much is unjudged, skip suspects with no judged run: a re-run would go unjudged too.
        return [suspect for suspect in unconfirmed if suspect.new.runs or not self.too_much_unjudged]


def compare(
    base: OutcomeTable, new: OutcomeTable | None, base_agent: str | None = None, new_agent: str | None = None
) -> Comparison:
    """Compare two executions or, without `new`, the agents of `base` with each other."""
    if new is None:
        new, pairs = base, pair_within(base.agents, base_agent, new_agent)
    else:
        pairs = pair_agents(base.agents, new.agents, base_agent, new_agent)
    every_agent = base is not new and not base_agent and not new_agent
    removed_agents = sorted(set(range(len(base.agents))) - {b for b, _ in pairs}) if every_agent else []
    added_agents = sorted(set(range(len(new.agents))) - {n for _, n in pairs}) if every_agent else []

    before, after = ({id: n for n, id in enumerate(side.scenarios)} for side in (base, new))
    same = {id: n for id, n in after.items() if id in before and base.digests[before[id]] == new.digests[n]}
    without_base = [n for id, n in after.items() if id not in same]
    paired = [(Column(base, b, [before[id] for id in same]), Column(new, n, [*same.values()])) for b, n in pairs]
    without_baseline = [Column(new, n, without_base) for _, n in pairs]
    added = [Column(new, n, range(len(after))) for n in added_agents]

    suspects, thresholds = _find_suspects(paired, [*without_baseline, *added])
    agents = [
        compare_pair(*pair, rest, suspects, len(pairs)) for pair, rest in zip(paired, without_baseline, strict=True)
    ]
    of_added = [answer_for([each], [s for s in suspects if s.agent == each.label], "inconclusive") for each in added]
    deciding = worst_first(agents)[0]
    comparison = Comparison(
        **vars(_combine([*agents, *of_added])),
        difference=deciding.difference,
        interval=deciding.interval,
        too_much_unjudged=any(a.too_much_unjudged for a in agents) or is_too_unjudged(added),
        experiment=new.execution.experiment,
        base=base.execution.id,
        new=new.execution.id,
        agents=agents,
        suspects=suspects,
        thresholds=thresholds,
        confirming=new.confirming,
        unpaired_agents=[label(base.agents[b]) for b in removed_agents] + [label(new.agents[n]) for n in added_agents],
        changed_scenarios=[id for id in after if id in before and id not in same],
        added_scenarios=[id for id in after if id not in before],
        removed_scenarios=[id for id in before if id not in after] if new.execution.all_scenarios else [],
        base_judge=base.judge,
        new_judge=new.judge,
        judge_changed=None not in (base.judge, new.judge) and base.judge != new.judge,
    )
    comparison.summary = comparison.headline()
    return comparison


def worst_first(pairs: Sequence[AgentComparison]) -> list[AgentComparison]:
    return sorted(pairs, key=lambda pair: (_precedence(pair), pair.difference or 0))


def _precedence(answer: Answer) -> tuple[bool, ...]:
    """Sort in the order regressed, cannot tell, improved, inconclusive."""
    return answer.outcome != "regressed", not answer.cannot_tell, answer.outcome != "improved"


def _combine(answers: Sequence[Answer]) -> Answer:
    lists = {}
    for field in ("broken", "fixed", "flaky", "unconfirmed", "still_failing"):
        lists[field] = list(dict.fromkeys(scenario for answer in answers for scenario in getattr(answer, field)))
    first = min(answers, key=_precedence)
    return Answer(outcome=first.outcome, cannot_tell=first.cannot_tell, **lists)


def _find_suspects(
    paired: Sequence[tuple[Column, Column]], alone: Sequence[Column]
) -> tuple[list[Suspect], Thresholds]:
    """Find the suspects, worst first. `paired` has (base, new) columns, and `alone` new columns with no base."""
    columns = [(base.tallies_with_confirming(), new) for base, new in paired]
    thresholds = thresholds_for(
        (before, after.tally)
        for bases, new in columns
        for before, after in zip(bases, new.repetitions, strict=True)
        if before.runs and after.tally.runs
    )
    columns += [([NO_RUNS] * len(new.repetitions), new) for new in alone]
    # Drop duplicates: two selectors may name the same agent version.
    found = {(each.agent, each.scenario): each for column in columns for each in _suspects(*column, thresholds)}
    return sorted(found.values(), key=lambda suspect: (_STATUS_ORDER[suspect.status], not suspect.new.runs)), thresholds


def _suspects(bases: Sequence[Tally], new: Column, thresholds: Thresholds) -> Iterator[Suspect]:
    share = cache(Share.of)
    passes_anyway = new.table.execution.verdict == "pass"
    for row, (base, repetitions) in enumerate(zip(bases, new.repetitions, strict=True)):
        tally = repetitions.tally
        suspected = is_suspect(base, tally) if base.runs else tally.passed == 0 and not passes_anyway
        since = tally.plus(new.confirming(row)) if suspected else tally
        # Also skip a scenario that was only unjudged, and then passed all its confirming runs.
        if not suspected or 0 < since.passed == since.runs:
            continue
        status, needed = assess(base if base.runs else ONE_PASS, tally, new.confirming(row), thresholds)
        yield Suspect(
            scenario=new.scenario(row),
            agent=new.label,
            status=status,
            base=share(base) if base.runs else None,
            new=share(tally),
            confirming=share(new.confirming(row)),
            failures_needed=needed,
            evaluations=repetitions.failed_in_worst,
            run=new.failed_run(row),
            cost=fmean(cost or 0 for cost in new.table.costs[new.cells[row]]),
        )
