"""Decides whether a standing verdict is stale."""

from datetime import datetime
from typing import Literal, NamedTuple, Self

from pydantic import Field

from jurat_domain.base import Id, Model, ModelName
from jurat_domain.comparing.intervals import Interval
from jurat_domain.execution import Execution, ExecutionAgent
from jurat_domain.experiment import Experiment, Judge
from jurat_domain.monitoring.pooling import Pool
from jurat_domain.pages import PageQuery
from jurat_domain.plan import PROMPT_VERSION, PinnedJudge
from jurat_domain.scoring import WORST_FIRST, Counts, ExecutionVerdict
from jurat_domain.versions import Selector

StaleReason = Literal["agent_changed", "experiment_changed", "judge_changed", "expired", "behind"]


class VerdictQuery(PageQuery):
    experiment: Id | None = None
    agent: Selector | None = Field(None, description="Any selector, whether or not the experiment names it.")
    default_judge: ModelName | None = Field(None, description="Used if the experiment names no judge.")


class StandingVerdict(Model):
    experiment: str
    agent: str = Field(description="The selector.")
    verdict: ExecutionVerdict | None = Field(None, description="Null until an execution of all scenarios finishes.")
    execution: str | None = None
    agent_version: int | None = Field(None, description="The version that was tested.")
    pass_rate: float | None = None
    counts: Counts | None = None
    interval: Interval | None = Field(None, description="The pass rate's 95% interval.")
    pool: Pool | None = Field(None, description="Set if the verdict is that of the published runs in a window.")
    ran_at: datetime | None = None
    stale: bool = False
    stale_reasons: list[StaleReason] = []


class Tested(NamedTuple):
    execution: Execution
    agent: ExecutionAgent
    experiment_digest: str


class Terms(Model):
    """The parts of an experiment that can make a verdict stale."""

    digest: str
    judge: Judge | None
    needs_judge: bool
    max_age: float | None

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        return cls(
            digest=experiment.content_digest(),
            judge=experiment.judge,
            needs_judge=experiment.needs_judge,
            max_age=experiment.max_age,
        )


class Today(NamedTuple):
    experiment: Terms
    agent_digest: str
    default_judge: str | None
    now: datetime


def judge_changed(then: PinnedJudge | None, today: Today) -> bool:
    if then is None or not today.experiment.needs_judge:
        return False
    judge = today.experiment.judge or Judge(model=today.default_judge or then.model)
    return then != PinnedJudge(**vars(judge), prompt_version=PROMPT_VERSION)


def standing_verdict(selector: str, tested: Tested, today: Today) -> StandingVerdict:
    execution, max_age = tested.execution, today.experiment.max_age
    holds: dict[StaleReason, bool] = {
        "agent_changed": tested.agent.digest != today.agent_digest,
        "experiment_changed": tested.experiment_digest != today.experiment.digest,
        "judge_changed": judge_changed(execution.judge, today),
        "expired": max_age is not None and (today.now - execution.ran_at).total_seconds() > max_age,
    }
    return StandingVerdict(
        experiment=execution.experiment,
        agent=selector,
        verdict=tested.agent.verdict,
        execution=execution.id,
        agent_version=tested.agent.version,
        pass_rate=tested.agent.pass_rate,
        counts=tested.agent.counts,
        interval=tested.agent.interval,
        ran_at=execution.ran_at,
        stale=any(holds.values()),
        stale_reasons=[reason for reason, held in holds.items() if held],
    )


def worse_of(executed: StandingVerdict, pooled: StandingVerdict) -> StandingVerdict:
    """Choose for an agent that has both an execution and published runs. Neither's pass hides the other's failure."""
    if not (pooled.counts and pooled.counts.total):
        return executed
    if "agent_changed" in executed.stale_reasons:
        return pooled
    return min(pooled, executed, key=lambda each: WORST_FIRST.index(each.verdict or "none"))
