"""Finds in the observed calls why a run cannot be judged, and whose fault that is."""

from jurat_domain.record import Record, Step, ToolResult, quotable
from jurat_domain.replies import Fault
from jurat_domain.text import shorten
from jurat_llm.call import Call, FatalProviderError, RequestFailed, RequestRefused, TooLong
from jurat_llm.refusals import MAX_QUOTED, final_error
from jurat_runner.attempt import Ended
from jurat_runner.gateway.exchange import Exchange

_MIN_QUOTED_REPLY = 20


def fault_of(failure: RequestFailed, model: str, settings: str) -> Ended | None:
    """Classify a failed call. Return None if the request itself was wrong, which is the program's to handle."""
    error = final_error(Call(model or "the provider", []), failure, settings)
    if error is None:
        return Ended("error", f"the provider did not answer: {shorten(failure.message, MAX_QUOTED)}")
    if isinstance(error, FatalProviderError):
        return Ended("error", str(error), halts=True)
    if isinstance(error, RequestRefused) and not isinstance(error, TooLong):
        return Ended("error", str(error), final=True)
    return None


def lasting_fault(exchanges: list[Exchange]) -> Ended | None:
    """Return the worst fault that no retry made up for."""
    lasting = [each.fault for each in exchanges if each.fault and not any(retries(later, each) for later in exchanges)]
    return max(reversed(lasting), key=lambda fault: fault.halts, default=None)


def retries(later: Exchange, failed: Exchange) -> bool:
    """Say whether `later` got the answer that `failed` asked for, from whichever model."""
    if not later.is_answered or later.began <= failed.began:
        return False
    if (later.turn, later.history.purpose) != (failed.turn, failed.history.purpose):
        return False
    if not failed.history.steps:
        return not later.history.steps
    asked_about = _identity(failed.history.steps[-1])
    broken_reply = set(map(quotable, failed.reply.record))
    for step in reversed(later.history.steps):
        if _identity(step) == asked_about:
            return True
        if step.type in ("message", "tool_call") and quotable(step) not in broken_reply:
            break  # The program has answered in its model's place, and gone on.
    return False


def _identity(step: Step) -> tuple[str, str | None]:
    return quotable(step), step.call_id if isinstance(step, ToolResult) else None


def answer_fault(exchanges: list[Exchange], printed: Record) -> Fault | None:
    """Return the fault of the reply that a turn's answer came from. A cut-off title, for one, does not count.

    That reply is the last one that the answer quotes, or else the turn's last.
    """
    replies = [each.reply for each in exchanges if each.is_answered and each.is_delivered and each.history.steps]
    if unread := next((each.fault for each in replies if each.fault and each.fault.cause == "unreadable"), None):
        return unread
    answer = next((step.text.strip() for step in reversed(printed) if step.type == "message"), "")
    quoted = [reply for reply in replies if any(_quotes(answer, step) for step in reply.record)]
    return (quoted or replies)[-1].fault if replies else None


def _quotes(answer: str, step: Step) -> bool:
    said = step.text.strip() if step.type == "message" else ""
    return bool(said) and (answer == said or (len(said) >= _MIN_QUOTED_REPLY and said in answer))
