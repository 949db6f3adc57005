"""An ended execution's outcomes as flat lists, since building an object per run is too slow."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, Self

from jurat_domain.comparing.outcomes import Confirmation, Outcomes
from jurat_domain.execution import Execution
from jurat_domain.plan import PinnedAgent, PinnedJudge
from jurat_domain.run import Run
from jurat_domain.scoring import AGENT_FAULTS, Reason, RunVerdict


class OutcomeKey(NamedTuple):
    """A run's outcome, hashable so that totals can be cached."""

    verdict: RunVerdict
    reason: Reason | None = None
    failed: tuple[str, ...] = ()
    unjudged: tuple[str, ...] = ()

    @classmethod
    def of(cls, run: Run) -> Self:
        failed = tuple(result.id for result in run.evaluation_results if result.outcome == "failed")
        unjudged = tuple(result.id for result in run.evaluation_results if result.outcome == "error")
        return cls(run.verdict or "none", run.reason, failed, unjudged)

    @property
    def is_counted(self) -> bool:
        """Whether the run counts: it has a verdict, or the agent was at fault."""
        return self.verdict != "none" or self.reason in AGENT_FAULTS


@dataclass(frozen=True)
class OutcomeTable:
    """`marks`, `seconds`, `costs` and `scores` have an item per run, by scenario, then agent, then repetition."""

    execution: Execution
    agents: list[PinnedAgent]
    judge: PinnedJudge | None
    scenarios: list[str]
    digests: list[str]
    marks: tuple[OutcomeKey, ...]
    seconds: Sequence[float | None]
    costs: Sequence[float | None]
    scores: Sequence[float | None]
    confirming: Confirmation = field(default_factory=Confirmation)
    tags: Sequence[Sequence[str]] = ()
    """Each scenario's tags. It may be empty if no scenario has any."""

    def cells(self, agent: int, scenarios: Iterable[int]) -> list[slice]:
        """Give the slice of the per-run lists that holds the agent's runs, for each scenario."""
        repetitions = self.execution.repetitions
        starts = ((n * len(self.agents) + agent) * repetitions for n in scenarios)
        return [slice(start, start + repetitions) for start in starts]

    @classmethod
    def of(cls, outcomes: Outcomes) -> Self:
        runs = [run for scenario in outcomes.scenarios for repetitions in scenario.runs for run in repetitions]
        return cls(
            outcomes.execution,
            outcomes.agents,
            outcomes.judge,
            scenarios=[scenario.id for scenario in outcomes.scenarios],
            digests=[scenario.digest for scenario in outcomes.scenarios],
            marks=tuple(OutcomeKey(run.verdict, run.reason, run.failed, run.unjudged) for run in runs),
            seconds=[run.seconds for run in runs],
            costs=[run.cost for run in runs],
            scores=[run.judged_score for run in runs],
            confirming=outcomes.confirming,
            tags=[scenario.tags for scenario in outcomes.scenarios],
        )

    def outcomes(self) -> Outcomes:
        as_dict = cache(OutcomeKey._asdict)
        runs = [
            {**as_dict(mark), "seconds": seconds, "cost": cost, "judged_score": score}
            for mark, seconds, cost, score in zip(self.marks, self.seconds, self.costs, self.scores, strict=True)
        ]
        by_agent = [self.cells(agent, range(len(self.scenarios))) for agent in range(len(self.agents))]
        scenario_tags = self.tags or [()] * len(self.scenarios)
        scenarios = [
            {"id": id, "digest": digest, "tags": tags, "runs": [runs[cell] for cell in cells]}
            for id, digest, tags, *cells in zip(self.scenarios, self.digests, scenario_tags, *by_agent, strict=True)
        ]
        whole = {"execution": self.execution, "agents": self.agents, "judge": self.judge, "confirming": self.confirming}
        return Outcomes.model_validate(whole | {"scenarios": scenarios})
