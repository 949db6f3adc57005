"""Decide whether a call failed, from its result and from what kind of tool it is.

An error further down in a result may be the tool's own, or part of a file that it returned. The call tells which.
"""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import Literal

from jurat_domain.folding import fold_lookalikes
from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.shell.lines import Line, lines_of
from jurat_domain.shell.script import Unreadable
from jurat_domain.text import strings_in
from jurat_domain.tool_errors import ENVELOPES, MAX_DEPTH, counts_no_errors, parse_json_or_repr, shows_error

Purpose = Literal["quotes", "looks up", "acts"]
"""A tool that quotes returns a file or a log as it is. One that looks up returns records or passages."""

_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_QUOTING_VERBS = {"read", "cat", "view", "tail", "head", "grep", "rg", "diff"}
_LOOKUP_VERBS = {"get", "fetch", "list", "search", "find", "query", "lookup", "look", "retrieve", "retriever", "show"}
_LOOKUP_VERBS |= {"open", "load", "browse", "visit", "describe", "scrape", "crawl", "docs", "wikipedia"}
_ACTING_VERBS = {"create", "update", "delete", "remove", "write", "send", "set", "add", "mark", "run", "execute"}
_QUOTED_THINGS = {"file", "files", "log", "logs", "content", "contents", "code", "error", "errors", "output"}
_ASKS_FOR_ERRORS = re.compile(r"error|exception|traceback|fail", re.IGNORECASE)
_OUTPUT_KEYS = ENVELOPES | {"stdout", "stderr", "message"}
_FREE_TEXT_KEYS = _OUTPUT_KEYS | {"type"}

_PROGRESS = re.compile(r"\W{0,5}[A-Za-z]{2,20}ing\b.{0,200}(?:\.\.\.|…)[\w. ]{0,10}\Z")
_LOG_START = re.compile(r"\W{0,2}(?:\d{2,4}[-/:]\d\d[-/:]\d\d|[A-Z][a-z]{2} +\d+ \d\d:|(?:time|ts|level)\w*\"?[=:])")
_LEVEL = re.compile(r"\b(?:(error|fatal|critical|severe|panic)|info|debug|trace|notice|warn|warning)\b", re.IGNORECASE)
_ERROR_LINE = re.compile(
    r"""\W{0,5}(?:
        (?:(?-i:[a-z./][\w./-]{0,40}):\ |(?!standard|mean)\w{1,40}\ )?
            (?:error|err|fatal|exception|panic)(?:[:!\]]|\[\w+\]:|\ [A-Z]{0,4}\d+:)
        | (?-i:[\w.]{0,80}[a-z](?:Error|Exception)(?:[:(]|\Z) | (?:npm\ error|ERROR|FATAL|CRITICAL|FAILED)\b)
        | traceback\ \(most | an?\ (?:\w+\ )?error\ (?:has\ )?occurred | (?:failed|unable)\ to\ \w
        | (?!no\ |none\ |nothing\ |0\ )(?:\w+\ ){0,3}(?:failed|timed\ out)(?::|\ with|\ because|\ after|[.!]?\Z)
        | (?:permission|access)\ denied | http(?:/[\d.]+)?\ [45]\d\d\b
        | [\w./-]{1,40}:\ \(\d{1,2}\)\ [a-z]
        | [\w./-]{1,40}:\ (?:.*:\ )?
            (?:no\ such\ file\ or\ directory|permission\ denied|command\ not\ found|connection\ refused)\Z
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_STACK_FRAME = re.compile(r"\s+(?:at |File \"|from |\.\.\. \d+ more)")
_LATER_SUCCESS = re.compile(r"\b(?:attempt|retry)(?: \d+)? succeeded\b", re.IGNORECASE)
_RETRY = re.compile(r"\b(?:retrying|falling back)\b", re.IGNORECASE)
_YAML_FIELD = re.compile(r"([A-Za-z][\w -]{0,40}): +(\S.*)")
_XML_FIELD = re.compile(r"<(?:\w{1,40}:)?(\w{1,40})>([^<>]{1,200})</")
_LAST_LINES = 4
_MAX_LINE = 500


def call_failed(call: ToolCall, result: ToolResult) -> bool:
    """Whether a result shows an error. Read its text too, since many tools fail without setting `is_error`."""
    if result.is_error or result.exit_code == 0:
        return result.is_error
    if shows_error(result.text):
        return True
    purpose = _purpose_of(call)
    return purpose != "quotes" and any(_reports_error(text, purpose) for text in _outputs(result.text))


def _purpose_of(call: ToolCall) -> Purpose:
    words = {word.lower() for word in _NAME_WORD.findall(call.name)}
    if _only_shows_text(call):
        return "quotes"
    if words & _ACTING_VERBS:
        return "acts"
    if words & _QUOTING_VERBS or "logs" in words:
        return "quotes"
    if not words & _LOOKUP_VERBS:
        return "acts"
    asks_for_errors = any(map(_ASKS_FOR_ERRORS.search, strings_in(call.arguments)))
    return "quotes" if asks_for_errors or words & _QUOTED_THINGS else "looks up"


def _only_shows_text(call: ToolCall) -> bool:
    """Whether the call is a shell line such as `cd logs && tail app.log`, or an editor's `view` command."""
    if not isinstance(call.arguments, dict) or not (text := "\n".join(lines_of(call))):
        return False
    try:
        invocations = Line(text).invocations.values()
    except (Unreadable, RecursionError):
        return False
    return all(each.shows_text or each.program in ("cd", "view") or each.script is not None for each in invocations)


def _outputs(result: object, depth: int = 0) -> Iterator[str]:
    """Yield the texts in a result's envelopes. MCP's text blocks are one text."""
    if depth > MAX_DEPTH:
        return
    if isinstance(result, dict):
        for key in _OUTPUT_KEYS & result.keys():
            yield from _outputs(result[key], depth + 1)
    elif isinstance(result, list):
        blocks = [str(item.get("text")) for item in result if isinstance(item, dict) and item.get("type") == "text"]
        if blocks:
            yield from _outputs("\n".join(blocks), depth + 1)
    elif isinstance(result, str):
        value = parse_json_or_repr(result.strip())
        if value is None or (isinstance(value, dict) and "level" in value):
            yield fold_lookalikes(result) if "\x1b" in result else result
        else:
            yield from _outputs(value, depth + 1)


def _reports_error(text: str, purpose: Purpose) -> bool:
    """Whether an error follows the lines of progress or, for a tool that acts, ends the text or is in a field."""
    lines = [line[:_MAX_LINE].rstrip() for line in text.splitlines() if line.strip() and not _STACK_FRAME.match(line)]
    if not (rest := list(dropwhile(_is_progress, lines))):
        return False
    errors = [index for index, line in enumerate(rest) if _is_error_line(line)]
    follows_progress = len(rest) < len(lines) and shows_error("\n".join(rest))
    opens_with_error = errors[:1] == [0] or follows_progress or _fields_show_error(rest[0])
    if _recovers(rest[max(errors, default=0) :]):
        return False
    if opens_with_error or purpose == "looks up":
        return opens_with_error
    ends_with_error = bool(errors) and errors[-1] >= len(rest) - _LAST_LINES and "```" not in rest[errors[-1] :]
    return ends_with_error or _fields_show_error("\n".join(rest))


def _level_of(line: str) -> re.Match[str] | None:
    """Find a log line's level. The match's first group is set if the level is an error."""
    return _LEVEL.search(line[:120]) if _LOG_START.match(line) else _LEVEL.match(line.lstrip("["))


def _is_progress(line: str) -> bool:
    level = _level_of(line)
    return not level[1] if level else bool(_PROGRESS.match(line))


def _is_error_line(line: str) -> bool:
    if _LOG_START.match(line) and (level := _level_of(line)):
        # In lower case, `error` may be a word of the message. It is a level in `[error]`, `level=error` and `error:`.
        is_marked = line[level.start() - 1] in '[="' or line.startswith(":", level.end())
        return bool(level[1]) and (level[1].isupper() or is_marked)
    if line.startswith("{"):
        return shows_error(line)
    return line.startswith("❌") or (bool(_ERROR_LINE.match(line)) and not counts_no_errors(line))


def _recovers(lines: list[str]) -> bool:
    """Whether the lines from the last error on tell of another try, which succeeded or printed more."""
    says_success = any(_LATER_SUCCESS.search(line) for line in lines[1:])
    return says_success or any(_RETRY.search(line) for line in lines[:-1])


def _fields_show_error(text: str) -> bool:
    """Read YAML's top-level fields, or XML's, as those of JSON. A repeated name marks a list of records."""
    if text.startswith("<"):
        fields = _XML_FIELD.findall(text)
    else:
        lines = (line for line in text.splitlines() if not counts_no_errors(line))
        fields = [found.groups() for found in map(_YAML_FIELD.fullmatch, lines) if found]
    values = {name: value.strip("'\" ").lower() for name, value in fields if name.lower() not in _FREE_TEXT_KEYS}
    is_one_record = len({name for name, _ in fields}) == len(fields)
    return is_one_record and shows_error(values)
