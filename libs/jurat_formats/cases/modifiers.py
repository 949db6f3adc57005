"""Reads the columns that change how a row's checks work, such as `ignore_case` and `negate`."""

from typing import Any

from jurat_formats.cases.drafts import Draft
from jurat_formats.cases.names import plain, words
from jurat_formats.cases.values import text_of

_FLAGS = dict.fromkeys(("true", "yes", "y", "1", "on", "x"), True)
_FLAGS |= dict.fromkeys(("false", "no", "n", "0", "off"), False)
_IGNORES_CASE = dict.fromkeys(("ignorecase", "ignorescase", "caseinsensitive", "nocase", "icase", "casefold"), True)
_IGNORES_CASE |= dict.fromkeys(("casesensitive", "matchcase", "exactcase", "casesensitivity"), False)
_CHANGE_IF_SET = {"negate", "negated", "negation", "negative", "not", "invert", "inverted", "inverse", "absent"}
_CHANGE_IF_SET |= {"regex", "regexp", "fuzzy", "whole", "ordered", "xfail", "insensitive", "normalize", "normalise"}
_CHANGE_EITHER_WAY = {"exact", "strict", "match", "matching", "polarity", "sensitivity"}
_TEXT_CHECKS = {"contains", "not_contains", "equals"}


def flag(value: Any) -> bool | None:
    """Read a cell as true or false. None if it is neither."""
    return _FLAGS.get(text_of(value).lower())


def is_about_case(column: str) -> bool:
    return _without_is(column) in _IGNORES_CASE


def apply_case(column: str, value: Any, draft: Draft) -> None:
    """Make the draft's checks on text ignore letter case, if the cell says so."""
    if (is_set := flag(value)) is None:
        draft.leave_out(f"'{column}' should be true or false")
    elif is_set == _IGNORES_CASE[_without_is(column)]:
        for check in (evaluation.get("check", {}) for evaluation in draft.evaluations):
            if "matches" in check:
                check["matches"] = f"(?i){check['matches']}"
            elif not _TEXT_CHECKS.isdisjoint(check):
                check["ignore_case"] = True


def may_change_checks(column: str, value: Any) -> bool:
    """Whether a cell seems to say how to check, as `negate` does unless it is false."""
    if not _CHANGE_IF_SET.isdisjoint(words(column)):
        return flag(value) is not False
    return plain(column) in _CHANGE_EITHER_WAY or (flag(value) is not None and words(column)[0] in _CHANGE_EITHER_WAY)


def _without_is(column: str) -> str:
    return plain(column).removeprefix("is")
