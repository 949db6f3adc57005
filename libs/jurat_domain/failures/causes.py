"""Choose the one cause under which a run that did not pass is counted."""

from typing import Literal, NamedTuple

from jurat_domain.base import digest
from jurat_domain.failures.patterns import both_ends, headline, pattern_of
from jurat_domain.results import EvaluationResult
from jurat_domain.run import Run
from jurat_domain.scoring import AGENT_FAULTS

Outcome = Literal["passed", "fault", "check", "rule", "reason", "unjudged", "waiting"]

_NAME_LENGTH = 200
_LIMITS = {"time_limit": "Ran out of time", "budget_limit": "Went over its budget"}
_RULES = {
    "no_evidence": "The judge's yes to '{}' had no evidence",
    "low_confidence": "The judge's yes to '{}' had too little confidence",
    "empty_reply": "Gave an empty reply",
}
"""In these cases Jurat overruled the judge, whose reason therefore does not describe the failure."""


class Cause(NamedTuple):
    outcome: Outcome
    key: str = ""
    """The kind's name. For `reason`, a digest of the judge's reason, and for `unjudged`, why there is no verdict."""
    evaluations: tuple[str, ...] = ()
    """The ids of the failed evaluations. The run is counted under the first."""


def cause_of(run: Run) -> Cause:
    """Take a run that has a verdict, which may be `none`."""
    if run.verdict == "pass":
        return Cause("passed")
    if run.reason in AGENT_FAULTS:
        pattern = pattern_of(headline(run.message or "")) or "Failed, with no message"
        return Cause("fault", _LIMITS.get(run.reason, both_ends(pattern, _NAME_LENGTH)))
    if run.verdict != "fail":
        return Cause("unjudged", run.reason or "cancelled")
    failed = failed_results(run)
    if not failed:  # Only if the log's event of the result is corrupt.
        return Cause("rule", "Failed, and its result cannot be read")
    first, ids = failed[0], tuple(result.id for result in failed)
    if first.cause == "check":
        return Cause("check", f"Failed the check '{first.id}'", ids)
    if first.cause in _RULES:
        return Cause("rule", _RULES[first.cause].format(first.id), ids)
    return Cause("reason", digest(first.id, pattern_of(first.reasoning))[:24], ids)


def failed_results(run: Run) -> list[EvaluationResult]:
    """List exact checks first, since they are certain, and otherwise keep the scenario's order."""
    failed = [result for result in run.evaluation_results if result.outcome == "failed"]
    return sorted(failed, key=lambda result: result.cause != "check")


def reason_of(run: Run) -> str:
    """Give the words behind a failed run's cause."""
    failed = failed_results(run)
    return failed[0].reasoning if failed else headline(run.message or "")
