"""Whether masking could have changed the result of a check that only the masked record was left for."""

import re

from jurat_domain.checks.base import CheckBase
from jurat_domain.checks.command import CommandSucceeded
from jurat_domain.checks.message import Contains, Equals, Matches, NotContains
from jurat_domain.checks.schema import FitsSchema
from jurat_domain.checks.tools import CalledBefore, ToolCalled, ToolNotCalled
from jurat_domain.record import Record, ToolCall, final_message, quotable
from jurat_domain.results import Opinion
from jurat_domain.secrets import MASK

_MASK_AS_TEXT_OR_PATTERN = re.compile(r"\[masked\\*\]", re.IGNORECASE)


def looks_for_mask(check: CheckBase) -> bool:
    """Whether the check is meant for the masked record, as `not_contains: "[masked]"` is."""
    return bool(_MASK_AS_TEXT_OR_PATTERN.search(check.model_dump_json()))


def could_differ(check: CheckBase, record: Record, result: Opinion) -> bool:
    """Whether the check could have had another result before the record was masked.

    A kind of check that is not listed here is in doubt wherever the mask is.
    """
    match check:
        case Contains() if result.outcome == "passed":
            return _cites_mask(record, result)
        case NotContains() if result.outcome == "failed":
            return _cites_mask(record, result)
        case NotContains():
            return any(MASK in quotable(step) for step in record if step.type in ("message", "other", "tool_call"))
        case Contains() | Equals() | Matches() | FitsSchema():
            message = final_message(record)
            return message is not None and MASK in message[1]
        case ToolCalled():
            return _may_hide_call(record, check.tool_called, by_arguments=bool(check.arguments))
        case ToolNotCalled():
            hidden = _may_hide_call(record, check.tool_not_called, by_arguments=bool(check.arguments))
            return hidden and result.outcome == "passed"
        case CalledBefore():
            return any(_may_hide_call(record, tool, by_arguments=False) for tool in check.called_before)
        case CommandSucceeded():
            cited = [record[evidence.step] for evidence in result.evidence]
            calls = [step for step in record if isinstance(step, ToolCall)]
            return any(MASK in quotable(step) for step in cited + calls)
    return any(MASK in quotable(step) for step in record)


def _cites_mask(record: Record, result: Opinion) -> bool:
    """Whether the text that was found overlaps a mask, as "ask" would."""
    reach = len(MASK) - 1
    return any(
        MASK in quotable(record[evidence.step])[max(0, evidence.start - reach) : evidence.end + reach]
        for evidence in result.evidence
    )


def _may_hide_call(record: Record, tool: str, by_arguments: bool) -> bool:
    for call in record:
        if isinstance(call, ToolCall):
            names = [name for name in (call.name, call.full_name) if _could_be(name, tool)]
            if any(MASK in name for name in names) or (names and by_arguments and MASK in quotable(call)):
                return True
    return False


def _could_be(masked: str, text: str) -> bool:
    if MASK not in masked:
        return masked == text
    return text.startswith(masked.partition(MASK)[0]) and text.endswith(masked.rpartition(MASK)[2])
