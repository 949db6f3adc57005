"""Recognises JSON that stands in the place of an answer and holds none."""

from jurat_domain.replies import Fault
from jurat_formats.transcripts import envelopes
from jurat_formats.transcripts.fields import Entry, label, mapping, names
from jurat_formats.transcripts.leftovers import is_metadata

_ANSWERS = frozenset((*envelopes.ANSWERS, "generation"))
_LIKELY_ANSWERS = frozenset(envelopes.LIKELY_ANSWERS)
_BESIDE_AN_ANSWER = envelopes.NEVER_THE_ANSWER | names(
    "usage usage_metadata token_usage meta success ok done cached finish_reason stop_reason session thread user role "
    "history chat_history reasoning user_message user_query elapsed"
)
_JOB_KEYS = names("job_id task_id run_id execution_id operation_id request_id status_url poll_url")
_UNDER_WAY = ("queued", "pending", "accepted", "submitted", "started", "running", "processing", "in_progress")
_N8N_RECEIPT = {"message": "Workflow was started"}


def is_blank_answer(value: object) -> bool:
    """Whether the answer's key is empty, and all beside it is input or metadata. A list must be so throughout."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, dict) and is_blank_answer(each) for each in value)
    fields = mapping(value)
    has_answer_key = not _ANSWERS.isdisjoint(fields)
    if not has_answer_key and not any(fields[key] != [] for key in _LIKELY_ANSWERS.intersection(fields)):
        return False
    # Beside an answer's own key, `message` repeats the user's.
    rest = (field for key, field in fields.items() if not (key == "message" and has_answer_key) and _may_answer(key))
    return all(field in (None, []) or (isinstance(field, str) and not field.strip()) for field in rest)


def _may_answer(key: str) -> bool:
    return key not in _BESIDE_AN_ANSWER and not is_metadata(key)


def job_fault(value: object) -> Fault | None:
    """Return a fault if the value is only the receipt for a job that has not ended."""
    if isinstance(value, dict) and (value == _N8N_RECEIPT or _is_job_under_way(value)):
        return Fault(cause="unreadable", message="the reply only says that a job has begun: Jurat needs its answer")
    return None


def _is_job_under_way(entry: Entry) -> bool:
    status = label(entry.get("status") or entry.get("state")).lower()
    has_answer = any(entry.get(key) for key in (*_ANSWERS, "result"))
    return status in _UNDER_WAY and not _JOB_KEYS.isdisjoint(entry) and not has_answer
