"""Masks secrets in a run before it is stored, without changing the results of its exact checks."""

import asyncio

from jurat_domain.checks.custom import CustomCheck
from jurat_domain.checks.spending import SpendingCheck
from jurat_domain.events import RunEnded, RunFailed
from jurat_domain.masking import Masking, examine_unmasked
from jurat_domain.record import Record
from jurat_domain.scenario import Scenario
from jurat_domain.secrets import Secrets
from jurat_domain.text import shorten


async def mask_record(record: Record, secrets: Secrets, scenario: Scenario | None) -> tuple[Record, Masking]:
    """Return the masked record, and what the exact checks found in the original if the two differ."""
    masked = secrets.mask_record(record)
    if masked is record:
        return record, Masking(changed=False)
    evaluations = scenario.all_evaluations() if scenario else []
    checks = [evaluation.check for evaluation in evaluations if evaluation.check]
    checks = [check for check in checks if not isinstance(check, CustomCheck | SpendingCheck)]
    # Use a thread, since a check's regex may take seconds.
    return masked, await asyncio.to_thread(examine_unmasked, checks, record, masked, secrets)


async def mask_ending(ending: RunEnded, secrets: Secrets, scenario: Scenario) -> RunEnded:
    if isinstance(ending, RunFailed):
        message = shorten(secrets.mask(ending.message))  # Mask first: shortening could cut a secret in two.
        return ending.model_copy(update={"record": secrets.mask_record(ending.record), "message": message})
    record, masking = await mask_record(ending.record, secrets, scenario)
    return ending.model_copy(update={"record": record, "masking": masking})
