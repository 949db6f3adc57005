"""Keep masking from changing the results of exact checks."""

import re
from collections.abc import Iterable
from typing import Self

from pydantic import Field

from jurat_domain.base import Model, digest
from jurat_domain.checks import Check
from jurat_domain.checks.command import CommandSucceeded
from jurat_domain.checks.message import Contains, NotContains, TextCheck
from jurat_domain.checks.tools import CalledBefore, ToolCalled, ToolNotCalled
from jurat_domain.examining import examine, undecided
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record, ToolCall, final_message, quotable
from jurat_domain.results import Evidence, Opinion
from jurat_domain.secrets import MASK, Secrets
from jurat_domain.shell.lines import lines_of

_MASK_AS_TEXT_OR_PATTERN = re.compile(r"\[masked\\*\]", re.IGNORECASE)


class Masking(Model):
    """What masking did to a record."""

    changed: bool
    findings: dict[str, Opinion] = Field(
        default_factory=dict, description="What each exact check found in the unmasked record, by the check's digest."
    )

    def shifted(self, steps: int) -> Self:
        """Return a copy whose evidence points `steps` steps later in the record."""
        shifted = self.model_copy(deep=True)
        for finding in shifted.findings.values():
            for evidence in finding.evidence:
                evidence.step += steps
        return shifted


def examine_unmasked(checks: Iterable[Check], unmasked: Record, masked: Record, secrets: Secrets) -> Masking:
    """Run the checks before masking. Mask the findings, and make them cite the masked record."""
    findings = {}
    for check in checks:
        if _looks_for_mask(check):
            continue
        finding = examine(check, unmasked)
        finding.reasoning = _mask_reasoning(finding.reasoning, secrets)
        finding.evidence = [_cite_masked(evidence, unmasked, masked, secrets) for evidence in finding.evidence]
        findings[digest(check)] = finding
    return Masking(changed=True, findings=findings)


def examine_stored(check: Check, record: Record, masking: Masking | None) -> Opinion:
    """Return the finding saved before masking, or run the check now. Give an error if a mask may change its result."""
    if masking and not masking.changed:
        return examine(check, record)
    if masking and digest(check) in masking.findings:
        return masking.findings[digest(check)]
    finding = examine(check, record)
    if _could_differ(check, record, finding) and not _looks_for_mask(check):
        return undecided(
            f"A secret in the record is stored as {MASK}, and this check's result could depend on it. "
            "Run the agent or import the run again: checks then read the record before it is masked."
        )
    return finding


def hides_text(record: Record, masking: Masking | None) -> bool:
    """Whether the stored record differs from what the agent put out."""
    return masking.changed if masking else any(MASK in quotable(step) for step in record)


def _mask_reasoning(reasoning: str, secrets: Secrets) -> str:
    """Mask the reasoning, or drop it if it was shortened: half of a secret would not be recognised."""
    if "…" in reasoning:
        return "The check was made before masking. Its details are left out, since they may hold part of a secret."
    return secrets.mask(reasoning)


def _cite_masked(evidence: Evidence, unmasked: Record, masked: Record, secrets: Secrets) -> Evidence:
    """Cite the same passage in the masked record, widened to any mask that it touches."""
    text, start, end = quotable(unmasked[evidence.step]), evidence.start, evidence.end
    # Go backwards, so that shifting `start` and `end` does not upset comparisons with the remaining secrets.
    for secret_start, secret_end in reversed(secrets.find(text)):
        growth = len(MASK) - (secret_end - secret_start)
        if start >= secret_end:
            start += growth
        elif start > secret_start:
            start = secret_start
        if end > secret_start:
            end = max(end, secret_end) + growth
    # Cite to the end: a masked number in a call's arguments gains quotes, which `growth` misses.
    if evidence.end == len(text):
        return cite(masked, evidence.step, start)
    return cite(masked, evidence.step, start, end)


def _looks_for_mask(check: Check) -> bool:
    """Whether the check is meant for the masked record, as `not_contains: "[masked]"` is."""
    return bool(_MASK_AS_TEXT_OR_PATTERN.search(check.model_dump_json()))


def _could_differ(check: Check, record: Record, result: Opinion) -> bool:
    """Whether masking could have changed the result. For an unlisted kind of check, any mask counts."""
    match check:
        case Contains() if result.outcome == "passed":
            return _cites_mask(record, result)
        case NotContains() if result.outcome == "failed":
            return _cites_mask(record, result)
        case NotContains():
            return any(MASK in quotable(step) for step in record if step.type in ("message", "other", "tool_call"))
        case TextCheck():
            message = final_message(record)
            return message is not None and MASK in message[1]
        case ToolCalled():
            return _may_hide_call(record, check.tool_called, by_arguments=bool(check.arguments))
        case ToolNotCalled():
            hidden = _may_hide_call(record, check.tool_not_called, by_arguments=bool(check.arguments))
            in_command = any(MASK in line for step in record for line in lines_of(step))
            return (hidden or in_command) and result.outcome == "passed"
        case CalledBefore():
            return any(_may_hide_call(record, tool, by_arguments=False) for tool in check.called_before)
        case CommandSucceeded():
            cited = [record[evidence.step] for evidence in result.evidence]
            calls = [step for step in record if isinstance(step, ToolCall)]
            return any(MASK in quotable(step) for step in cited + calls)
    return any(MASK in quotable(step) for step in record)


def _cites_mask(record: Record, result: Opinion) -> bool:
    """Whether the evidence overlaps a mask, as a search for "ask" matches inside "[masked]"."""
    reach = len(MASK) - 1
    return any(
        MASK in quotable(record[evidence.step])[max(0, evidence.start - reach) : evidence.end + reach]
        for evidence in result.evidence
    )


def _may_hide_call(record: Record, tool: str, by_arguments: bool) -> bool:
    for call in record:
        if isinstance(call, ToolCall):
            names = [name for name in (call.name, call.full_name) if _could_unmask_to(name, tool)]
            if any(MASK in name for name in names) or (names and by_arguments and MASK in quotable(call)):
                return True
    return False


def _could_unmask_to(masked: str, text: str) -> bool:
    if MASK not in masked:
        return masked == text
    return text.startswith(masked.partition(MASK)[0]) and text.endswith(masked.rpartition(MASK)[2])
