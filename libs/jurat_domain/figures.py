"""An agent's statistics in one execution."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.comparing.intervals import Interval, rate_interval
from jurat_domain.scoring import Counts, ExecutionVerdict

MAX_FLAKY_IDS = 50


class Reliability(Model):
    """How far a pass rate can be trusted. Known once the execution has ended."""

    interval: Interval | None = Field(None, description="The pass rate's 95% interval.")
    pass_k: float | None = Field(None, description="pass^k: the percentage of scenarios that passed all k repetitions.")
    flaky_scenarios: list[str] = Field([], description=f"The first {MAX_FLAKY_IDS} that both passed and failed.")
    flaky_count: int = Field(0, description="A scenario counts once for each agent that it is flaky with.")

    def combine_reliability(self, agents: Sequence["Reliability"]) -> None:
        """Average the agents' figures. They share their scenarios, so more agents do not narrow the interval."""
        if intervals := [agent.interval for agent in agents if agent.interval]:
            self.interval = fmean(low for low, _ in intervals), fmean(high for _, high in intervals)
            self.pass_k = fmean(agent.pass_k or 0 for agent in agents)
            self.flaky_scenarios = list(dict.fromkeys(id for a in agents for id in a.flaky_scenarios))[:MAX_FLAKY_IDS]
            self.flaky_count = sum(agent.flaky_count for agent in agents)


def reliability(scenarios: Mapping[str, tuple[int, int]], repetitions: int, independent: bool) -> Reliability:
    """Compute the figures from each scenario's (passes, failures). A crash of the agent counts as a failure.

    `independent` means that a scenario's repetitions are unrelated runs, as imported ones are.
    """
    passes = [passed for passed, _ in scenarios.values()]
    flaky = [id for id, (passed, failed) in scenarios.items() if passed and failed]
    return Reliability(
        interval=rate_interval(passes, repetitions, independent),
        pass_k=100 * passes.count(repetitions) / len(passes),
        flaky_scenarios=flaky[:MAX_FLAKY_IDS],
        flaky_count=len(flaky),
    )


class AgentFigures(Reliability):
    id: str
    version: int
    selector: str
    verdict: ExecutionVerdict | None = None
    pass_rate: float = 0
    counts: Counts
