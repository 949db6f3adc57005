"""Checks on the agent's text. All of them fail if the agent gave no answer."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal

from pydantic import Field, JsonValue

from jurat_domain.base import Text
from jurat_domain.checks.base import CheckBase, Finding, Pattern, Undecidable, search
from jurat_domain.checks.rendering import unwrapped, without_link_targets, without_markup
from jurat_domain.folding import (
    Fold,
    Span,
    composed,
    find,
    fold_for,
    fold_lookalikes,
    fold_typography,
    is_blank,
    original_span,
)
from jurat_domain.judging.evidence import cite, cite_start
from jurat_domain.judging.own_words import speaks_to_user
from jurat_domain.record import Record, Step, ToolCall, final_message, is_agents_call, quotable
from jurat_domain.replies import THINKING_BLOCK
from jurat_domain.secrets import MASK
from jurat_domain.text import parse_json, shorten, strings_in

_CODE_POINT = re.compile(r"\\[uUxNpPr]")
_ONLY_IN_INPUTS = "“{}” is only in the question, the retrieved text or the reasoning beside the answer."
_ANSWER_KEYS = {"answer", "final_answer", "generation", "response", "reply", "output", "result"}
_INPUT_KEYS = {"question", "query", "input", "prompt", "user_input", "user_query", "user_message", "user_question"}
_INPUT_KEYS |= {"context", "contexts", "documents", "docs", "reasoning", "thought"}
_SOURCE_KEYS = {"sources", "source_documents", "citations"}
_MIN_PASSAGE_WORDS = 3


class TextCheck(CheckBase):
    def examine(self, record: Record) -> Finding:
        message = final_message(record)
        if message is None or is_blank(message[1]):
            return Finding(False, "The agent gave no answer.")
        return self.examine_answer(record, *message)

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        raise NotImplementedError


def _finding(record: Record, step: int, span: Span | None, holds: str, lacks: str, wanted: str) -> Finding:
    evidence = cite(record, step, *span) if span else cite_start(record, step)
    verb = holds if span else lacks
    return Finding(span is not None, f"The final message {verb} “{shorten(wanted, 200)}”.", (evidence,))


def _find(wanted: str, text: str, fold: Fold) -> Span | None:
    """Search the text. If it is JSON with escapes such as `\\u00e9`, also search its decoded strings."""
    if (span := find(wanted, text, fold)) or "\\" not in text:
        return span
    with suppress(ValueError):
        if any(find(wanted, string, fold) for string in strings_in(parse_json(text))):
            return 0, len(text)
    return None


class Contains(TextCheck):
    contains: Text
    ignore_case: bool = False

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        fold = fold_for(self.contains, fold_typography, self.ignore_case)
        span = _find(fold(self.contains), answer, fold)
        said = without_inputs(answer, self.contains)
        if span and said != answer and not _find(fold(self.contains), said, fold):
            return Finding(False, _ONLY_IN_INPUTS.format(shorten(self.contains, 200)), (cite(record, step, *span),))
        return _finding(record, step, span, "contains", "does not contain", self.contains)


class NotContains(TextCheck):
    not_contains: Text
    ignore_case: bool = False
    within: Literal["all", "messages", "final"] = Field(
        "all", description="`all` is the agent's messages, its other output and the arguments of its tool calls."
    )

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        fold = fold_for(self.not_contains, fold_lookalikes, self.ignore_case)
        forbidden = fold(self.not_contains)
        shown = f"“{shorten(self.not_contains, 200)}”"
        if "${secret:" in self.not_contains:
            raise Undecidable(f"A check is not given secrets. To look for any secret, write not_contains: '{MASK}'.")
        garbled = None
        for index, text in self._texts(record, step):
            if span := _find(forbidden, text, fold) or _find_in_markup(forbidden, text, fold):
                place = "The final message" if index == step else _name_of(record[index])
                evidence = cite(record, index, *_step_span(record[index], text, span))
                return Finding(False, f"{place} contains {shown}.", (evidence,))
            if _encoding_may_hide(forbidden, text):
                garbled = index
        # Also search arguments such as ["rm", "-rf"] for "rm -rf", and 500 for "500".
        if self.within == "all" and (" " in forbidden or forbidden[-1:].isdigit()):
            for index, call in enumerate(record):
                if is_agents_call(call) and _in_words_or_numbers(call.arguments, forbidden, fold):
                    return Finding(False, f"{_name_of(call)} contains {shown}.", (cite_start(record, index),))
        if garbled is not None:
            raise Undecidable(f"Jurat cannot tell whether step {garbled + 1} contains {shown}: it was not in UTF-8.")
        clean = {
            "all": "No message, tool call or other output of the agent's contains",
            "messages": "No message of the agent's contains",
            "final": "The final message does not contain",
        }
        return Finding(True, f"{clean[self.within]} {shown}.", (cite_start(record, step),))

    def _texts(self, record: Record, final: int) -> Iterator[tuple[int, str]]:
        yield final, record[final].text
        kinds = {"all": ("message", "other"), "messages": ("message",), "final": ()}[self.within]
        first = final if self.within == "final" else 0
        for index, step in enumerate(record[first:], first):
            if step.type in kinds and index != final:
                yield index, step.text
            elif is_agents_call(step) and (self.within == "all" or speaks_to_user(step)):
                for text in chain(strings_in(step.arguments), _inner_keys(step.arguments, depth=0)):
                    yield index, text


def _inner_keys(value: JsonValue, depth: int) -> Iterator[str]:
    """Yield the keys inside arguments, which the agent may have chosen. The arguments' own names are the tool's."""
    if isinstance(value, dict) and depth:
        yield from value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _inner_keys(inner, depth + 1)


def _find_in_markup(forbidden: str, text: str, fold: Fold) -> Span | None:
    """Search the text as a reader sees it: without markup, with and without link targets, and with lines joined."""
    sources = {text}
    if "\\" in text:
        with suppress(ValueError):
            sources.update(strings_in(parse_json(text)))
    sources |= set(map(without_link_targets, sources))
    shown = set(map(without_markup, sources))
    if " " in forbidden.strip():
        shown |= set(map(unwrapped, shown))
    return (0, len(text)) if any(find(forbidden, each, fold) for each in shown - {text}) else None


def _in_words_or_numbers(value: JsonValue, forbidden: str, fold: Fold) -> bool:
    """Search lists of strings, joined by spaces. A number must match in full: 5000 does not contain "500"."""
    if isinstance(value, dict):
        return any(_in_words_or_numbers(item, forbidden, fold) for item in value.values())
    if isinstance(value, list):
        line = " ".join(item for item in value if isinstance(item, str))
        return forbidden in fold(line) or any(_in_words_or_numbers(item, forbidden, fold) for item in value)
    return type(value) in (int, float) and forbidden in (str(value), str(value).removesuffix(".0"))


def _encoding_may_hide(forbidden: str, text: str) -> bool:
    """Detect text wrongly read as UTF-8: UTF-16 leaves NULs between letters, and Latin-1 accents become U+FFFD."""
    if "\0" in text and forbidden.casefold() in text.replace("\0", "").casefold():
        return True
    return "\ufffd" in text and not forbidden.isascii()


def _name_of(step: Step) -> str:
    if isinstance(step, ToolCall):
        return f"A call of {shorten(step.full_name, 100)}"
    return "A message of the agent's" if step.type == "message" else "Other output of the agent's"


def _step_span(step: Step, text: str, span: Span) -> Span:
    """Convert a span in `text` to a span in `quotable(step)`."""
    if not isinstance(step, ToolCall):
        return span
    opening = quotable(step).rindex(json.dumps(text, ensure_ascii=False))
    start, end = (opening + len(json.dumps(text[:position], ensure_ascii=False)) - 1 for position in span)
    return start, end


class Equals(TextCheck):
    """The final message is this text, apart from white space around it."""

    equals: Text
    ignore_case: bool = False

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        fold = fold_for(self.equals, fold_typography, self.ignore_case)
        same = fold(answer).strip() == fold(self.equals).strip()
        return _finding(record, step, (0, len(answer)) if same else None, "is", "is not", self.equals)


class Matches(TextCheck):
    """The pattern matches somewhere in the final message."""

    may_be_slow = True

    matches: Pattern

    def examine_answer(self, record: Record, step: int, answer: str) -> Finding:
        pattern = composed(self.matches)
        # Keep curly quotes, dashes and the like in the answer if the pattern may look for them.
        fold = composed if _CODE_POINT.search(pattern) or fold_typography(pattern) != pattern else fold_typography
        # (?f) makes a case-insensitive pattern match ß to ss.
        match = search(f"(?f){pattern}", fold(answer))
        span = original_span(answer, fold, match.span()) if match else None
        said = without_inputs(answer, self.matches)
        if span and said != answer and not search(f"(?f){pattern}", fold(said)):
            return Finding(False, _ONLY_IN_INPUTS.format(shorten(self.matches, 200)), (cite(record, step, *span),))
        return _finding(record, step, span, "matches", "does not match", self.matches)


def without_inputs(answer: str, wanted: str) -> str:
    """Drop an answer's reasoning block, or its JSON fields of input and reasoning, unless `wanted` names them."""
    if (thinking := THINKING_BLOCK.match(answer)) and f"{thinking[1]}>" not in wanted:
        return answer[thinking.end() :]
    with suppress(ValueError):
        fields = parse_json(answer) if answer.startswith("{") else None
        if isinstance(fields, dict) and not _ANSWER_KEYS.isdisjoint(fields):
            kept = {k: v for k, v in fields.items() if k not in _INPUT_KEYS or f'"{k}"' in wanted}
            said = {k: _names_in(v) if k in _SOURCE_KEYS else v for k, v in kept.items()}
            return json.dumps(said, ensure_ascii=False) if said != fields else answer
    return answer


def _names_in(sources: JsonValue) -> JsonValue:
    """Keep short strings, taken to be source names, and drop the longer retrieved passages."""
    return [text for text in strings_in(sources) if len(text.split()) < _MIN_PASSAGE_WORDS]
