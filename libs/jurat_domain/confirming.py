"""Plan the re-runs that confirm whether a scenario that newly failed (a suspect) is broken."""

from typing import Self

from pydantic import Field, model_validator

from jurat_domain.base import Model
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes
from jurat_domain.comparing.pairing import label
from jurat_domain.comparing.rounds import Confirming
from jurat_domain.execution import Execution
from jurat_domain.experiment import Dollars
from jurat_domain.launch import pin_judge
from jurat_domain.pages import ExecutionId
from jurat_domain.plan import Plan
from jurat_domain.refusals import Conflict
from jurat_domain.versions import Selector

OUT_OF_MONEY = "max_cost does not cover another confirming run"


class ConfirmRequest(Model):
    """What to compare the execution with. Given neither `base` nor `baseline`, its agents are compared."""

    base: ExecutionId | None = None
    baseline: Outcomes | None = Field(None, description="One entry of a saved baseline.")
    base_agent: Selector | None = None
    new_agent: Selector | None = None
    max_cost: Dollars | None = Field(None, description="For the execution and its confirming together.")

    @model_validator(mode="after")
    def _has_one_base(self) -> Self:
        if self.base and self.baseline:
            raise ValueError("give base or baseline, and not both")
        return self


def plan_first_round(
    plan: Plan, execution: Execution, comparison: Comparison, number: int, max_cost: float | None
) -> Plan:
    """Plan the first re-runs. Their budget is `max_cost` less the cost of the execution and its earlier re-runs."""
    if plan.origin != "agent":
        raise Conflict("these runs were made elsewhere, so Jurat cannot run them again: import more repetitions")
    if plan.confirms:
        raise Conflict(f"this execution only confirms {plan.confirms}: confirm that one")
    max_cost = max_cost or plan.max_cost
    spent = (execution.usage + comparison.confirming.usage).cost or 0
    confirming = Confirming(
        execution=execution.id,
        number=number,
        thresholds=comparison.thresholds,
        suspects=comparison.to_confirm,
        cost_left=max_cost - spent if max_cost else None,
        judging_cost=((execution.judge_usage + execution.user_usage).cost or 0) / execution.counts.total,
    )
    if first := plan_round(plan, confirming):
        return first
    raise Conflict(f"{OUT_OF_MONEY}: ${spent:g} of ${max_cost:g} is spent")


def plan_round(plan: Plan, confirming: Confirming) -> Plan | None:
    """Copy the original plan with only the next round's agent and scenarios. None if no round follows."""
    if (chosen := confirming.next_round()) is None:
        return None
    experiment = plan.experiment.only(chosen.scenarios)
    return plan.model_copy(
        update={
            "experiment": experiment,
            "all_scenarios": False,
            "agents": [next(agent for agent in plan.agents if label(agent) == chosen.agent)],
            "judge": pin_judge(experiment, plan.judge.model if plan.judge else None, None),
            "repetitions": chosen.repetitions,
            "max_cost": confirming.cost_left,
            "parent": None,
            "previous": [],
            "confirming": confirming,
        }
    )
