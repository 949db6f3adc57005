"""Classifies the lines printed around a transcript: logs, framing, prose, and messages that cannot be read."""

import re

from jurat_domain.replies import Fault, stop_fault
from jurat_formats.transcripts.reading import unreadable

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|CRITICAL)"
_LOG = re.compile(
    rf"""\[?(?:\d{{4}}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d[\d.,:+Z-]*\]?(?:\ |$)
    | {_LEVEL}(?::[\w.]+:|:\ \ |\ +[\[|\w-]) | \[(?i:{_LEVEL})\ *\]
    | (?:time|ts|level)=\S+\ \w+=
    | \{{(?=.*"(?:level|levelname|severity)":\ ?(?:\d\d|"(?i:{_LEVEL})"))(?=.*"(?:msg|message|event)":)""",
    re.VERBOSE,
)
# An answer may open with a time or with "WARNING", or quote an error from a log.
_ROUTINE_LOG = re.compile(
    r"""(?:DEBUG|INFO|WARNING):[\w.]+: | \[(?:DEBUG|INFO)\ *\]
    | \[?(?:\d{4}[-/]\d\d[-/]\d\d[T\ ])?\d\d:\d\d:\d\d.{0,60}?\b(?:DEBUG|INFO)\b""",
    re.VERBOSE,
)
_FRAMING = re.compile(r"(?:data:\s*(?:\[DONE\])?|(?:event|id|retry): ?[\w./|-]*|: ?[\w -]*|[\[\],\s]*)\Z")
_ABOUT_A_CALL = re.compile(r"call(?:ing|ed|s?\b)|invok|execut|running|using|\btool\b|tool_|action|\w\(", re.IGNORECASE)
_FENCED = re.compile(r"^```[^\n`]*\n.*?^```", re.MULTILINE | re.DOTALL)
_PRINTED_ROLE = re.compile(r"""role\\?['"]?\s?[:=]\s?\\?['"](?:assistant|model|tool)\b|Message\(content=|Part\(\w+=""")
_PRINTED_OBJECT = re.compile(r"additional_kwargs=\{|== (?:Ai|Tool) Message ==")
_SPEAKER = r"""['"](?:from|source|sender|speaker|author)['"]: ?['"]"""
_USERS_TURN = re.compile(rf"""{_SPEAKER}(?:user|human)['"]""")
_AGENTS_TURN = re.compile(rf"""{_SPEAKER}(?:assistant|gpt|bot|ai|agent|model)['"]|['"]TextMessage['"]""")
_PIECE = re.compile(
    r"""^(?:data:\ ?)?\{(?:"(?:type|event)":\ ?"[\w.-]*(?:token|delta|chunk)" | "(?:token|delta|chunk)":\ ?")""",
    re.VERBOSE | re.MULTILINE,
)
_STATED_CUT = re.compile(
    r""""(?:finish|stop|completion)_?reason": ?"(length|max_tokens|content_filter\w*)\"""", re.IGNORECASE
)
_PRINTED_ERROR = re.compile(r"Traceback \(most recent call last\):\n(?: .*\n)++\S.*|Error code: [45]\d\d - \{.*\}")
_OPENS_A_VALUE = re.compile(r"^(?:[^\n]{0,80}:)?[ \t]*(?:[\[{]|[A-Z]\w*\()", re.MULTILINE)


def fences_in(text: str) -> list[tuple[int, int]]:
    return [fence.span() for fence in _FENCED.finditer(text)] if "```" in text else []


def split_logs(text: str) -> tuple[str, list[str]]:
    """Split text into its prose, and the log lines that may tell of a tool call. Other log lines are skipped.

    Only the lines before and after the prose are logs: one amid it is part of what was said.
    """
    lines = _COLOUR.sub("", text).replace("\ufeff", "").split("\n")
    stripped = [line.strip() for line in lines]
    prose = [index for index, line in enumerate(stripped) if not (_LOG.match(line) or _FRAMING.match(line))]
    start, end = (prose[0], prose[-1] + 1) if prose else (0, 0)
    logs = filter(_LOG.match, stripped[:start] + stripped[end:])
    return "\n".join(lines[start:end]).strip(), list(filter(_ABOUT_A_CALL.search, logs))


def split_plain_answer(text: str) -> tuple[str, list[str]]:
    """Split output without a transcript into its answer, and the routine log lines before and after that."""
    first_line, last_line = text.partition("\n")[0], text.rpartition("\n")[2]
    if not (_ROUTINE_LOG.match(first_line) or _ROUTINE_LOG.match(last_line)):
        return text, []
    lines = text.split("\n")
    prose = [index for index, line in enumerate(lines) if line.strip() and not _ROUTINE_LOG.match(line)]
    start, end = (prose[0], prose[-1] + 1) if prose else (0, 0)
    if prose and lines[end - 1].rstrip().endswith(":"):
        end = len(lines)  # The answer introduces these lines.
    return "\n".join(lines[start:end]).strip(), [*lines[:start], *lines[end:]]


def unread_messages(text: str) -> Fault | None:
    """Look for messages that were printed in a form that no reader takes, such as that of Node's `console.log`."""
    text = _FENCED.sub("", text) if "```" in text else text
    mark = _PRINTED_OBJECT.search(text)
    role = _PRINTED_ROLE.search(text) or (_USERS_TURN.search(text) and _AGENTS_TURN.search(text))
    if not mark and role and _OPENS_A_VALUE.search(text, max(0, role.start() - 2000), role.end()):
        mark = role
    if mark is None:
        return None
    return unreadable(f"the messages around `{mark[0]}`: give them as JSON, with `role` and `content`")


def is_printed_error(text: str) -> bool:
    return bool(_PRINTED_ERROR.fullmatch(text))


def stated_cut(text: str) -> Fault | None:
    """Look in JSON of no known format for a field which says that the reply was cut off or blocked."""
    found = _STATED_CUT.search(text) if text.startswith(("{", "[")) else None
    return stop_fault(found[1]) if found else None


def unread_stream(text: str) -> Fault | None:
    """Look for an answer that was printed in pieces, as the events of a stream in no known format."""
    if len(_PIECE.findall(_FENCED.sub("", text))) < 2:
        return None
    return unreadable("the events of this stream: print the whole answer")


def has_sentence(text: str) -> bool:
    for line in map(str.strip, split_logs(text)[0].split("\n")):
        min_spaces = 1 if line.endswith((".", ":", "!", "?")) else 4
        if line.count(" ") >= min_spaces and not line.endswith("..."):
            return True
    return False
