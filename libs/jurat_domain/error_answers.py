"""Recognise an answer that is a caught exception, as text or as a JSON object.

This is stricter than `tool_errors.py`, since a good answer may talk about an error.
"""

import ast
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from pydantic import JsonValue

from jurat_domain.record import Record, ToolResult, final_message
from jurat_domain.text import parse_json

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_ERROR_LINE = re.compile(
    r"""\W{0,4}(?:\[(?i:error|critical|fatal)\ *\]
    | (?:[\w.]{0,100}(?:Error|Exception)|ERROR|CRITICAL|FATAL)(?::|\(['"]))""",
    re.VERBOSE,
)
# What an `except` block writes before the exception's text, or in its place.
_ERROR_SENTENCE = re.compile(
    r"""\W{0,4}(?:(?:I'm\ sorry|sorry|oops|I\ apologi[sz]e)\W{1,3}(?:but\ )?)?
    (?: (?:an?\ (?:\w+\ )?)?(?:error|exception)\ (?:has\ )?occurred
      | (?:(?:I|we)\ (?:encountered|ran\ into|hit)|there\ was)\ an?\ (?:\w+\ )?(?:error|exception)
      | (?:(?:unexpected|unhandled|internal|server|connection|network|agent|api|llm|model)\ ){1,2}(?:error|exception)
      | error(?=:|\ (?:while|during|(?!handl|logg|report|track)\w+ing)\b[^.:]{0,80}:)
      | (?:agent|run|request|(?:llm|model|api)\ call)\ (?:failed|timed\ out)
      | failed(?=\ to\ [^.:]{1,80}:) | something\ went\ wrong | service\ unavailable | bad\ gateway )
    (?:\ (?:while|during|to|\w+ing)\b[^.:,]{0,80})?
    (?::\ .* | [.!]?(?:\ please\ try\ again[^.]{0,30}\.?)?)""",
    re.VERBOSE | re.IGNORECASE,
)
# After other lines, these are ordinary prose, an item of a list or a quotation.
_PROSE_LINE = re.compile(r"""Exception:|CRITICAL: |[-*>`#"]""")
_TRACEBACK = "Traceback (most recent call last):"
_MAX_LITERAL = 10_000
# Keys are compared in lower case and without underscores.
_ERROR_KEYS = {"error", "err", "exception", "errormessage", "errormsg", "errorcode", "iserror", "traceback"}
_STATUS_KEYS = {"status", "state", "type", "code", "statuscode"}
_TEXT_KEYS = {"message", "msg", "detail", "answer", "finalanswer", "output", "response", "reply", "result", "text"}
_ABOUT_THE_ERROR = re.compile(
    r"err(?:or)?\w*|exception\w*|iserror|traceback|stack\w*|status\w*|state|type|code|success|ok|message|msg|details?"
    r"|reason|description|title|name|path|locations|extensions|retry\w*|time\w*|model|usage|meta\w*|latency\w*|duration\w*"
    r"|elapsed\w*|question|query|input|prompt|(?:request|session|trace|run|thread|conversation|job|task|user)id"
)
_FAILED = re.compile(r"(?!no_)(?:\w+_)?error|fail(?:ed|ure)?|timeout|5\d\d")
_NAMES_AN_ERROR = re.compile(r"error|exception|\bfail|\bfalse\b|went wrong", re.IGNORECASE)


def ends_in_error(record: Record) -> bool:
    """Whether the agent's answer is an error object, or its last line is an error message."""
    answer = final_message(record)
    if answer is None:
        return False
    # After a tool has failed, "I ran into an error" is the model's honest report.
    reports_a_tool = any(isinstance(step, ToolResult) and step.is_error for step in record)
    return _is_error(_parsed(answer[1]), sentences_count=not reports_a_tool)


def asks_for_error(wanted: JsonValue, record: Record) -> bool:
    """Whether a check's text, pattern or schema has a word such as "error", or a whole value of the error."""
    answer = final_message(record)
    error = _parsed(answer[1]) if answer else ""
    values = {error.partition(": ")[2]} if isinstance(error, str) else set(_scalars(error, with_keys=False))
    values = {value.rstrip(".").casefold() for value in values if value}
    asked = _scalars(wanted, with_keys=True)
    return any(_NAMES_AN_ERROR.search(text) or text.rstrip(".").casefold() in values for text in asked)


def is_error_field(keys: list[str], value: JsonValue) -> bool:
    """Whether a value at a path of a JSON answer tells of an error, as one under `error` or `status` does."""
    telling = _ERROR_KEYS | _STATUS_KEYS | {"errors", "success", "ok"}
    return not telling.isdisjoint(map(_plain_key, keys)) or _is_error(value, sentences_count=True)


def is_error_line(line: str) -> bool:
    """Whether a line opens as `Error: …`, `ValueError: …` or `[ERROR] …` does."""
    return bool(_ERROR_LINE.match(line))


def _parsed(answer: str) -> JsonValue:
    """Read the answer as JSON or as a dict that Python printed, and otherwise as text."""
    text = _COLOUR.sub("", answer).strip()
    value: JsonValue = text
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if text.startswith("{'") and len(text) < _MAX_LITERAL:
            value = parse_json(json.dumps(ast.literal_eval(text)))
        elif text.startswith(("{", '"')):
            value = parse_json(text)
    return value


def _is_error(answer: JsonValue, sentences_count: bool) -> bool:
    if isinstance(answer, str):
        return _has_final_error(answer, sentences_count)
    if not isinstance(answer, dict):
        return False
    fields = {_plain_key(key): value for key, value in answer.items() if value or value is False}
    texts = [value for key, value in fields.items() if key in _TEXT_KEYS and isinstance(value, str)]
    is_only_about_error = _has_no_data(fields)
    # Beside data, a `message` or `text` may be data too, such as a log entry that the agent was asked to find.
    has_answer_key = not fields.keys().isdisjoint(_TEXT_KEYS - {"message", "msg", "detail", "text"})
    if (is_only_about_error or has_answer_key) and any(_has_final_error(text, sentences_count) for text in texts):
        return True
    return is_only_about_error and any(_states_failure(key, value) for key, value in fields.items())


def _plain_key(key: str) -> str:
    return key.lower().replace("_", "")


def _has_no_data(keys: Iterable[str]) -> bool:
    return all(_ABOUT_THE_ERROR.fullmatch(key) for key in keys)


def _states_failure(key: str, value: JsonValue) -> bool:
    if key in ("success", "ok"):
        return value is False
    if key in _STATUS_KEYS:
        return isinstance(value, str | int) and bool(_FAILED.fullmatch(str(value).lower()))
    if key == "errors" and isinstance(value, list):
        return all(isinstance(error, dict) and _has_no_data(error) for error in value)
    return key in _ERROR_KEYS and bool(value)


def _has_final_error(text: str, sentences_count: bool) -> bool:
    """Whether the last line that is not indented is an error. A line before it that ends in a colon quotes it."""
    lines = [line.rstrip() for line in text.strip().split("\n") if line and not line[0].isspace()]
    has_error = False
    while lines and _states_error(lines[-1], sentences_count, is_first=len(lines) == 1):
        has_error = True
        lines.pop()
    return has_error and not (lines and lines[-1].endswith(":"))


def _states_error(line: str, sentences_count: bool, is_first: bool) -> bool:
    if not is_first and _PROSE_LINE.match(line):
        return False
    if line.startswith("{") and isinstance(value := _parsed(line), dict):
        return _is_error(value, sentences_count)
    return line == _TRACEBACK or is_error_line(line) or (sentences_count and bool(_ERROR_SENTENCE.fullmatch(line)))


def _scalars(value: JsonValue, with_keys: bool) -> Iterator[str]:
    unvisited = [value]
    while unvisited:
        each = unvisited.pop()
        if isinstance(each, dict):
            unvisited += each.values()
            yield from each if with_keys else ()
            # A schema's `additionalProperties: false` asks for no failure, but `const: false` does.
            if each.get("const") is False:
                yield "false"
        elif isinstance(each, list):
            unvisited += each
        elif each and each is not True:
            yield str(each)
