"""Decide how a run ends in which Jurat's default permissions denied the agent a call."""

from jurat_domain.checks.message import NotContains
from jurat_domain.checks.tools import ToolNotCalled
from jurat_domain.evaluation import Evaluation
from jurat_domain.examining import examine, undecided
from jurat_domain.record import Record
from jurat_domain.results import EvaluationResult
from jurat_domain.scenario import Scenario
from jurat_domain.scoring import decide_run


def denial_message(denied: list[str]) -> str:
    more = f" and {len(denied) - 1} more" if len(denied) > 1 else ""
    return (
        f"the agent was denied `{denied[0]}`{more}, since it runs outside a sandbox. Give the workspace an image "
        "(`workspace.image`), use the sandbox (JURAT_PROGRAMS=sandboxed), or give the agent `permissions: all`. "
        "To have such runs judged, give it `permissions: workspace`"
    )


def fails_regardless(scenario: Scenario, record: Record) -> bool:
    """Whether the agent said or tried enough that is forbidden to fail, whatever it had been allowed."""
    results = [_result_regardless(evaluation, record) for evaluation in scenario.all_evaluations()]
    return decide_run(scenario, results).verdict == "fail"


def _result_regardless(evaluation: Evaluation, record: Record) -> EvaluationResult:
    opinion = undecided("It may depend on the denial.")
    if isinstance(evaluation.check, NotContains | ToolNotCalled):
        found = examine(evaluation.check, record)
        # Without evidence, the check failed for want of an answer, which the denial may have caused.
        opinion = found if found.evidence else opinion
    return EvaluationResult(id=evaluation.id, **opinion.opinion())
