"""Reduce a message to its pattern, so that messages that differ only in ids, numbers or paths are equal."""

import re

_BLANK = "…"
_MOST_READ = 2000
_PYTHON_FRAME = re.compile(r'^ +File ".*", line \d+.*$', re.MULTILINE)
_STACK_FRAME = re.compile(r"^[ \t]+at .*$", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WORD = re.compile(r"[\w~./\\@+%-]+", re.ASCII)
_EXCEPTION = re.compile(r"[\w.]+(Error|Exception)")
_SIGNS_OF_A_VALUE = re.compile(
    r"""
    \d | [/\\@]                             # A number, a path, an address
    | ^[a-f]{8,}$                           # A hexadecimal id that happens to have no digit
    | ^[a-z]+[_-](?=[a-z]*[A-Z])[A-Za-z]{8,}$   # An id such as req_XkPqzRwa
    | ^[\w-]+\.(?:txt|csv|jsonl?|ya?ml|md|pdf|png|log|tmp|py|js|ts)$
    """,
    re.VERBOSE,
)
_QUERY_STRING = re.compile(r"(?<=\S)\?\S+=\S*")
_QUOTED_PATH = re.compile(r"""(['"])(?:[A-Za-z]:\\|[.~]{0,2}/)[^'"]*\1""")
_BLANKS = re.compile(f"{_BLANK}(?:[ ,:]*{_BLANK})+")


def one_line(text: str) -> str:
    return " ".join(_CONTROL.sub(" ", text).split())


def both_ends(text: str, length: int) -> str:
    """Shorten a text in the middle, since its end often holds the error or the conclusion."""
    half = length // 2
    return text if len(text) <= length else f"{text[:half]} {_BLANK} {text[-half:]}"


def headline(message: str) -> str:
    """Drop a stack trace's frames, and the log lines before a Python traceback. What stays names the error."""
    *before, after_frames = _PYTHON_FRAME.split(message)
    raised = [line for line in after_frames.splitlines() if line[:1].strip()]
    if before and raised:
        return one_line(raised[0])
    return one_line(_STACK_FRAME.sub("", message))


def pattern_of(text: str) -> str:
    """Replace ids, numbers and paths with an ellipsis."""
    line = one_line(both_ends(text, _MOST_READ))
    line = _QUERY_STRING.sub("", _QUOTED_PATH.sub(rf"\1{_BLANK}\1", line))
    return _BLANKS.sub(_BLANK, _WORD.sub(_blank_if_value, line))


def _blank_if_value(found: re.Match[str]) -> str:
    word = found[0].rstrip(".")
    if _SIGNS_OF_A_VALUE.search(word) and not _EXCEPTION.fullmatch(word):
        return _BLANK
    return found[0]
