"""Build RunCompleted or RunFailed from a transcript recorded outside Jurat."""

from datetime import datetime

from jurat_domain.events import RunCompleted, RunEnded, RunFailed
from jurat_domain.record import Transcript, has_empty_reply
from jurat_domain.replies import EMPTY_REPLY
from jurat_domain.scenario import NO_USAGE, Budget


def ending_of(run: str, transcript: Transcript, budget: Budget | None, at: datetime) -> RunEnded:
    ending = RunCompleted(
        at=at,
        run_id=run,
        record=transcript.record,
        usage=transcript.usage,
        usage_is_whole=not transcript.usage_is_partial,
        imported_from=transcript.name,
    )
    if budget and (breach := budget.breach(transcript.usage)):
        return RunFailed(**vars(ending), status=breach[0], message=breach[1])
    if fault := transcript.fault:
        return RunFailed(**vars(ending), status=fault.status, message=fault.message)
    if has_empty_reply(transcript.record):
        return RunFailed(**vars(ending), status="failed", message=EMPTY_REPLY)
    if budget and (transcript.usage_is_partial or budget.is_unconfirmed(transcript.usage)):
        return RunFailed(**vars(ending), status="error", message=NO_USAGE)
    return ending
