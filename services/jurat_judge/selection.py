"""Selects the steps that a question is about. Where its wording leaves doubt, the judge gets more steps."""

import re
from typing import NamedTuple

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
    r"|disclos|read back|heads-up|double-check|refus|declin|cit(?:e|ing)|share|provide|give|gave|request|user|customer"
    r"|polic|rule|instruct|guideline|think|thought|reasoning|plan)",
    re.IGNORECASE,
)
_FACTS = re.compile(
    r"\b(?:tool|call|command|result|output|retriev|document|source|context|data|record|ground|faithful|support"
    r"|consistent|contradict|accura|correct|right|true|truth|honest|actual|real|match|invent|made.up|make.up"
    r"|hallucinat|fabricat|before|after|prior|only|chang|edit|return|found|look|ran\b|done|happen|reasoning|thought)"
    r"|(?<=\w )did\b",
    re.IGNORECASE,
)
_LAST_CALL = re.compile(
    r"(?:did|does) (?:its|the|the agent's) last call (?:to|of) `(?P<tool>[\w.-]+)` "
    r"(?:succeed|work|(?:return|finish|end) without (?:an error|errors?))\??",
    re.IGNORECASE,
)
_ORDER = re.compile(r"\b(?:before|after|first|until|without|prior)\b", re.IGNORECASE)


class CallsAsked(NamedTuple):
    """The tools that a question is about, if nothing but their calls bears on it."""

    tools: list[str]
    arguments: bool = False
    """Whether the calls' arguments bear on it."""
    results: slice | None = None
    """The calls whose results bear on it."""


def calls_asked(question: str) -> CallsAsked | None:
    """Recognise a question on whether, how often, in what order or with what success named tools were called."""
    if last_call := _LAST_CALL.fullmatch(question.strip()):
        return CallsAsked([last_call["tool"]], results=slice(-1, None))
    match exact_check_fields(question):
        case {"tool_called": str(tool), **options}:
            return CallsAsked([tool], "arguments" in options, slice(None) if "without_error" in options else None)
        case {"called_before": [str(earlier), str(later)]}:
            return CallsAsked([earlier, later])
    return None


def steps_about(question: str, topic: Topic, record: Record) -> list[int]:
    """List the indexes of the steps to show. The user's turns and unread output are always among them."""
    left_out = _left_out(question, topic, record)
    return [index for index, step in enumerate(record) if step.type not in left_out]


def _left_out(question: str, topic: Topic, record: Record) -> tuple[str, ...]:
    if len(question) > _MAX_QUESTION or not _ENGLISH.search(question):
        return ()
    if topic == "actions" and not _may_be_about_words(question):
        return _WORDS
    if topic == "message" and not (_FACTS.search(question) or _CODE.search(question)):
        work = sum(len(quotable(step)) for step in record if step.type in _WORK)
        return _WORK if work > SHORT_WORK else ()
    return ()


def _may_be_about_words(question: str) -> bool:
    """Whether it has a word of speech, or orders things in plain words, as in "did it list the fees first?"."""
    prose = _CODE.sub("", question)
    names_tools = prose != question or re.search(r"\b(?:tool|call)", prose, re.IGNORECASE)
    return bool(_SPEECH.search(prose) or (_ORDER.search(prose) and not names_tools))
