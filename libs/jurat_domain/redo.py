"""Plans a retry or a rejudge, as a new execution that builds on an ended one."""

from pydantic import Field

from jurat_domain.base import Model, ModelName, Seconds
from jurat_domain.evaluation import Evaluation
from jurat_domain.events import ExecutionFinished, RunEnded, RunFailed
from jurat_domain.experiment import Concurrency, Dollars, ExperimentRevision
from jurat_domain.launch import pin_judge
from jurat_domain.plan import Parent, Plan
from jurat_domain.refusals import Refusal
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.standing import is_full_run

_JUDGING_FIELDS = (
    "name",
    "tags",
    "expectation",
    "floor",
    "min_confidence",
    "evaluations",
    "passing_score",
    "filled_with",
)


class RedoOptions(Model):
    judge: ModelName | None = Field(None, description="Another judge model, which is then asked every question.")
    default_judge: ModelName | None = None
    concurrency: Concurrency | None = None
    max_cost: Dollars | None = None
    patience: Seconds = 900


def plan_retry(ended: ExecutionFinished, plan: Plan, options: RedoOptions) -> Plan:
    other_judge = options.judge and plan.judge and options.judge != plan.judge.model
    if other_judge and ended.counts.passed + ended.counts.failed:
        raise Refusal.at(["judge"], "a retry keeps the verdicts that there are; rejudge to try another model")
    parent = Parent(execution=ended.execution, kind="retry", ran_at=plan.ran_at(ended.launched_at))
    child = _child(plan, parent, plan.experiment, options, options.judge)
    child.all_scenarios, child.full_once_retried = plan.all_scenarios or plan.full_once_retried, False
    return child


def plan_rejudge(ended: ExecutionFinished, plan: Plan, today: ExperimentRevision, options: RedoOptions) -> Plan:
    """Plan to judge the old runs by today's evaluations and pass policy."""
    current = {scenario.id: scenario for scenario in today.scenarios}
    kept = {
        position: then.model_copy(update={field: getattr(current[then.id], field) for field in _JUDGING_FIELDS})
        for position, then in enumerate(plan.experiment.scenarios)
        if then.id in current
    }
    if not kept:
        raise Refusal(f"the experiment '{today.id}' no longer has any of this execution's scenarios")
    judging = {field: getattr(today, field) for field in ("revision", "judge", "passing_rate", "check_sources")}
    experiment = plan.experiment.model_copy(update={**judging, "scenarios": list(kept.values())})
    ran_at = plan.ran_at(ended.launched_at)
    parent = Parent(execution=ended.execution, kind="rejudge", ran_at=ran_at, scenarios=list(kept))
    named = today.judge.model if today.judge else options.default_judge
    unchanged = today.judge is not None and today.judge == plan.experiment.judge
    child = _child(plan, parent, experiment, options, options.judge or (None if unchanged else named))
    # A trial of another judge must not become the standing verdict: with no configured judge, it would never go stale.
    on_trial = named is None and plan.judge and child.judge and child.judge.model != plan.judge.model
    may_stand = len(kept) == len(current) and not on_trial
    lacks_runs = plan.full_once_retried or (plan.all_scenarios and ended.status != "finished")
    child.all_scenarios = may_stand and is_full_run(ended)
    child.full_once_retried = may_stand and lacks_runs
    return child


def _child(plan: Plan, parent: Parent, experiment: ExperimentRevision, options: RedoOptions, judge: str | None) -> Plan:
    if plan.confirms:
        raise Refusal(f"this execution only confirms {plan.confirms}: {parent.kind} that one, or confirm it again")
    judge = judge or (plan.judge.model if plan.judge else None)
    return plan.model_copy(
        update={
            "parent": parent,
            "previous": [],
            "experiment": experiment,
            "judge": pin_judge(experiment, judge, options.default_judge),
            "concurrency": options.concurrency or plan.concurrency,
            "max_cost": options.max_cost or experiment.max_cost,
            "patience": options.patience,
        }
    )


def needs_rerun(plan: Plan, ending: RunEnded | None) -> bool:
    """True only in a retry, for a run that never ended or that failed through no fault of the agent."""
    cut_short = ending is None or (isinstance(ending, RunFailed) and ending.status not in AGENT_FAULTS)
    return cut_short and plan.origin == "agent" and plan.parent is not None and plan.parent.kind == "retry"


def same_question(one: Evaluation, other: Evaluation) -> bool:
    """Whether both evaluations give the judge the same prompt, which omits weights and thresholds."""
    asked = [(e.judging_instructions, e.about, e.floor is None) for e in (one, other)]
    return asked[0] == asked[1]
