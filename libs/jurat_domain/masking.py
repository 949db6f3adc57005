"""Keeping the results that exact checks have on a record before its secrets are masked."""

from collections.abc import Iterable
from typing import Self

from pydantic import Field

from jurat_domain.base import Model, digest
from jurat_domain.checks import Check
from jurat_domain.checks.masked import could_differ, looks_for_mask
from jurat_domain.examining import examine, undecided
from jurat_domain.judging.evidence import cite
from jurat_domain.record import Record, quotable
from jurat_domain.results import Evidence, Opinion
from jurat_domain.secrets import MASK, Secrets


class Masking(Model):
    """What masking did to a record."""

    changed: bool
    findings: dict[str, Opinion] = Field(
        default_factory=dict, description="What each exact check found in the unmasked record, by the check's digest."
    )

    def shifted(self, steps: int) -> Self:
        """For the same record with so many steps put in front."""
        shifted = self.model_copy(deep=True)
        for finding in shifted.findings.values():
            for evidence in finding.evidence:
                evidence.step += steps
        return shifted


def examine_unmasked(checks: Iterable[Check], unmasked: Record, masked: Record, secrets: Secrets) -> Masking:
    """Examine the checks on the unmasked record. The findings hold no secret, and cite the masked record."""
    findings = {}
    for check in checks:
        if looks_for_mask(check):
            continue
        finding = examine(check, unmasked)
        finding.reasoning = _mask_reasoning(finding.reasoning, secrets)
        finding.evidence = [_cite_masked(evidence, unmasked, masked, secrets) for evidence in finding.evidence]
        findings[digest(check)] = finding
    return Masking(changed=True, findings=findings)


def examine_stored(check: Check, record: Record, masking: Masking | None) -> Opinion:
    """What a check found before the record was masked, or else what it finds now if no mask can have changed that."""
    if masking and not masking.changed:
        return examine(check, record)
    if masking and digest(check) in masking.findings:
        return masking.findings[digest(check)]
    finding = examine(check, record)
    if could_differ(check, record, finding) and not looks_for_mask(check):
        return undecided(
            f"A secret in the record is stored as {MASK}, and this check's result could depend on it. "
            "Run the agent or import the run again: checks then read the record before it is masked."
        )
    return finding


def _mask_reasoning(reasoning: str, secrets: Secrets) -> str:
    """A check shortens what it quotes, and half of a secret is not recognised. So such a reasoning is left out."""
    if "…" in reasoning:
        return "The check was made before masking. Its details are left out, since they may hold part of a secret."
    return secrets.mask(reasoning)


def _cite_masked(evidence: Evidence, unmasked: Record, masked: Record, secrets: Secrets) -> Evidence:
    """The same passage in the masked record, widened to take in any mask that it touches."""
    text, start, end = quotable(unmasked[evidence.step]), evidence.start, evidence.end
    # From the back, so that each secret lies before all that has been moved.
    for secret_start, secret_end in reversed(secrets.find(text)):
        growth = len(MASK) - (secret_end - secret_start)
        if start >= secret_end:
            start += growth
        elif start > secret_start:
            start = secret_start
        if end > secret_start:
            end = max(end, secret_end) + growth
    # A number among a call's arguments gains quotation marks with its mask.
    if evidence.end == len(text):
        return cite(masked, evidence.step, start)
    return cite(masked, evidence.step, start, end)
