"""Run an exact check on a record."""

from jurat_domain.checks import Check
from jurat_domain.checks.base import Finding, Undecidable
from jurat_domain.checks.command import CommandSucceeded
from jurat_domain.checks.json_path import HasValueAt, keys_of
from jurat_domain.checks.message import Equals, NotContains, TextCheck
from jurat_domain.checks.number import StatesNumber
from jurat_domain.checks.several import ContainsAny
from jurat_domain.checks.spending import SpendingCheck, Spent
from jurat_domain.checks.tools import ToolNotCalled
from jurat_domain.error_answers import asks_for_error, ends_in_error, is_error_field
from jurat_domain.patterns import BadPattern
from jurat_domain.record import Record, has_empty_reply, has_only_null, is_unobserved, without_unobserved
from jurat_domain.results import Opinion
from jurat_domain.text import shorten

_ONLY_CLAIMED = "Calls that the program claims and the gateway did not see do not count."


def examine(check: Check, record: Record) -> Opinion:
    # An empty reply fails every check except CommandSucceeded, which can pass on the workspace's state alone.
    if not isinstance(check, CommandSucceeded) and has_empty_reply(record):
        return Opinion(outcome="failed", cause="empty_reply", reasoning="The check has no words or calls to read.")
    if isinstance(check, NotContains | ToolNotCalled) and has_only_null(record):
        return undecided("The agent's whole output is an empty value, so what it said and did may be missing.")
    try:
        finding = _earned(check, record)
    except Undecidable as error:
        return undecided(str(error))
    except BadPattern as error:
        return undecided(f"The check's pattern {error}.")
    except Exception as error:
        return undecided(f"The check could not be made: {error!r}")
    if finding.passed and _passed_on_error(check, record):
        return undecided(
            "The agent's answer is an error message or ends in one, so it may not have done its work. "
            "To test for an error, use a check that names it."
        )
    return _opinion(finding)


def _earned(check: Check, record: Record) -> Finding:
    """Examine the record. A call that the gateway did not see can fail a check, but cannot pass one."""
    finding = check.examine(record)
    if not (finding.passed and check.about == "actions" and any(map(is_unobserved, record))):
        return finding
    finding = check.examine(without_unobserved(record))
    return finding if finding.passed else finding._replace(reasoning=f"{finding.reasoning} {_ONLY_CLAIMED}")


def measure(check: SpendingCheck, spent: Spent) -> Opinion:
    try:
        return _opinion(check.measure(spent))
    except Undecidable as error:
        return undecided(str(error))


def _opinion(finding: Finding) -> Opinion:
    return Opinion(
        outcome="passed" if finding.passed else "failed",
        cause=None if finding.passed else "check",
        reasoning=finding.reasoning,
        evidence=list(finding.evidence),
    )


def _passed_on_error(check: Check, record: Record) -> bool:
    """Whether a check that passed may owe that to a caught exception, which it did not ask for."""
    if isinstance(check, Equals) or not isinstance(check, TextCheck | ToolNotCalled) or not ends_in_error(record):
        return False
    return not _names_the_error(check, record)


def _names_the_error(check: Check, record: Record) -> bool:
    match check:
        case NotContains() | ToolNotCalled() | StatesNumber():
            return False
        case ContainsAny():
            return any(_names_the_error(each, record) and each.examine(record).passed for each in check.alternatives())
        case HasValueAt():
            return is_error_field(keys_of(check.json_path), check.value)
    return asks_for_error(check.model_dump(mode="json"), record)


def undecided(why: str) -> Opinion:
    return Opinion(outcome="error", cause="judge_error", reasoning=shorten(why))
