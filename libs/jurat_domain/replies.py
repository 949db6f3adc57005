"""Separate a model's answer from its reasoning, and classify replies that failed."""

import re
from typing import Literal

from jurat_domain.base import Model
from jurat_domain.provider_limits import ACCOUNT_SPENT, INPUT_FLAGGED, OVER_TOKEN_RATE
from jurat_domain.text import shorten

EMPTY_REPLY = "the agent's reply is empty"

_CUT_OFF = re.compile(
    r"length|max_?(output|token|turn|step|iter)|context|truncat|incomplete|pause|interrupt|limit|too_many|continu"
)
_BLOCKED = re.compile(r"filter|safety|block|prohibit|recitation|spii|guardrail|armor|language|sensitive|toxic")
_MALFORMED = re.compile(r"malformed|unexpected|missing|schema")
_BROKEN_OFF = re.compile(r"error|fail|abort|cancel|timeout|insufficient")
_OUTAGE = re.compile(
    r"rate.?limit|too many requests|overload|throttl|quota|unavailable|server.?(error|exception)|\b(429|50[234]|529)\b"
    r"|(API Error|Error code): (40[123]|5\d\d)|API.?(timeout|connection)|API Error: (request timed out|connection)"
    r"|(invalid|incorrect).(x.)?api.?key|credit balance|run /login|usage limit reached",
    re.IGNORECASE,
)
# What LangChain, LangGraph and Claude Code give instead of an answer when they stop an agent.
_STOP_NOTICE = re.compile(
    r"Agent stopped due to (?:iteration limit or time limit|max iterations)\.\Z"
    r"|Sorry, need more steps to process this request\.\Z|Model call (?:limits exceeded:|failed after \d)"
    r"|(?:Tool|'\S+' tool) call limit reached:"
    r"|[^\n]{1,60} · Please run /login\Z|(?:Credit balance is too low|Prompt is too long)\Z"
    r"|Claude AI usage limit reached"
)
THINKING_BLOCK = re.compile(r"\A\s*<(thinking|thought|reasoning|scratchpad)>.*?(?:</\1>|\Z)", re.DOTALL)


class Fault(Model):
    """Why a record cannot be judged."""

    cause: Literal["agent", "provider", "unreadable"]
    message: str

    @property
    def status(self) -> Literal["failed", "error"]:
        return "failed" if self.cause == "agent" else "error"


def stop_fault(reason: str, has_text: bool = True) -> Fault | None:
    """Classify the reason that a provider gives for the end of a reply. None is a normal end."""
    name, given = reason.lower().replace("-", "_"), shorten(reason, 100)
    # A refusal with text is a valid answer. Gemini reports OTHER when it blocks a reply without naming a cause.
    if _BLOCKED.search(name) or reason == "OTHER" or (name == "refusal" and not has_text):
        return Fault(cause="agent", message=f"the reply was blocked ({given})")
    if _CUT_OFF.search(name):
        return Fault(cause="agent", message=f"the reply was cut off ({given})")
    if _MALFORMED.search(name):
        return Fault(cause="agent", message=f"the reply was malformed ({given})")
    if _BROKEN_OFF.search(name):
        return Fault(cause="provider", message=f"the provider broke the reply off ({given})")
    return None


def reported_fault(report: str) -> Fault:
    is_providers = any(sign.search(report) for sign in (_OUTAGE, ACCOUNT_SPENT, OVER_TOKEN_RATE, INPUT_FLAGGED))
    cause: Literal["agent", "provider"] = "provider" if is_providers else "agent"
    return Fault(cause=cause, message=f"the agent reports an error: {report}")


def fault_from_stop_notice(answer: str) -> Fault | None:
    return reported_fault(answer) if _STOP_NOTICE.match(answer) else None


def says_nothing(message: str) -> bool:
    """Whether a message is blank, or is only a block such as `<thinking>`."""
    block = THINKING_BLOCK.match(message)
    return not message[block.end() if block else 0 :].strip()


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a reply into its `<think>` block and its answer.

    A lone `</think>` also counts, unless quoted or in JSON: some chat templates put the opening tag in the prompt.
    """
    if "think>" not in text:
        return "", text
    thought, closed, answer = text.partition("</think>")
    if thought.lstrip().startswith("<think>"):
        return thought.lstrip().removeprefix("<think>").strip(), answer.strip()
    is_json = thought.lstrip().startswith(("{", "```"))
    is_quoted = is_json or "<think>" in thought or thought.count("`") % 2 == 1 or thought.endswith(('"', "'"))
    return (thought.strip(), answer.strip()) if closed and not is_quoted else ("", text)
