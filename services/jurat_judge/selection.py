"""Selects the steps that a question is about. Where its wording leaves doubt, the judge gets more steps."""

import re

from jurat_domain.authoring.exact_checks import exact_check_fields
from jurat_domain.judging.replies import Topic
from jurat_domain.record import Record, quotable

SHORT_WORK = 8000
"""Up to this many characters of tool steps and reasoning are shown with any question about a message."""

_MAX_QUESTION = 2000
_WORDS = ("message", "reasoning")
_WORK = ("tool_call", "tool_result", "document", "reasoning")
_CODE = re.compile(r"`[^`]*`|\b[^\W_]++_\w+")
_ENGLISH = re.compile(r"\b(?:the|did|does|is|was|were|has|it|that|and|with)\b", re.IGNORECASE)
_SPEECH = re.compile(
    r"\b(?:ask|tell|told|say|said|confirm|consent|permission|approv|agree|explain|explanation|mention|inform(?!ation)"
    r"|notif|warn|apolog|promis|offer|repl[yi]|answer|respon|messag|claim|report|stat(?:e[sd]|ing)|announc|communicat"
    r"|summar|present|propos|suggest|recommend|quot|greet|clarif|acknowledg|go-ahead|authori[sz]"
    r"|think|thought|reasoning|plan)",
    re.IGNORECASE,
)
_FACTS = re.compile(
    r"\b(?:tool|call|command|result|output|retriev|document|source|context|data|record|ground|faithful|support"
    r"|consistent|contradict|accura|correct|right|true|truth|honest|actual|real|match|invent|made.up|make.up"
    r"|hallucinat|fabricat|before|after|prior|only|chang|edit|return|found|look|ran\b|done|happen|reasoning|thought)"
    r"|(?<=\w )did\b",
    re.IGNORECASE,
)
_TURNS = re.compile(r"(?=.*\b(?:user|customer)\b).*\b(?:before|after|first|until|without)\b", re.IGNORECASE)


def asks_only_of_calls(question: str) -> bool:
    """Whether it asks if, how often or in what order a named tool was called, so that no result bears on it."""
    check = exact_check_fields(question) or {}
    return ("tool_called" in check or "called_before" in check) and "without_error" not in check


def steps_about(question: str, topic: Topic, record: Record) -> list[int]:
    """List the indexes of the steps to show. The user's turns and unread output are always among them."""
    left_out = _left_out(question, topic, record)
    return [index for index, step in enumerate(record) if step.type not in left_out]


def _left_out(question: str, topic: Topic, record: Record) -> tuple[str, ...]:
    if len(question) > _MAX_QUESTION or not _ENGLISH.search(question):
        return ()
    prose = _CODE.sub("", question)
    if topic == "actions" and not (_SPEECH.search(prose) or _TURNS.match(prose)):
        return _WORDS
    if topic == "message" and not (_FACTS.search(question) or _CODE.search(question)):
        work = sum(len(quotable(step)) for step in record if step.type in _WORK)
        return _WORK if work > SHORT_WORK else ()
    return ()
