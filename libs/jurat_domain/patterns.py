"""Validate and compile users' regular expressions, in bounded time and memory."""

import threading
from collections.abc import Iterator
from typing import Any

import regex

# The library has no public way to measure a pattern without compiling it, and a second parser would differ from it.
from regex import _regex_core

from jurat_domain.allowance import Total, current_allowance
from jurat_domain.limits import MAX_PATTERN, MAX_PATTERN_SIZE, MAX_PATTERN_TEXT, MAX_TOTAL_PATTERNS

_syntax: Any = _regex_core

_ALL_PATTERNS = Total("patterns", MAX_TOTAL_PATTERNS, "characters")
_TOO_LONG = f"is longer than the limit of {MAX_PATTERN:,} characters: split it into several checks"
_CASELESS_SET_SIZE = 100
"""A set that ignores case compiles to a branch for each letter that folds to several, as ß does to ss."""
_GRAPHEME_SIZE = 6
_MAX_CACHED_SIZE = 3 * MAX_PATTERN_SIZE


class BadPattern(ValueError):
    """A pattern cannot be read, or is over a limit. The message follows the name of its field."""


def valid_pattern(pattern: str) -> str:
    """Return the pattern, or raise ValueError. It is only parsed, since compiling writes out its repeats."""
    allowance = current_allowance()
    if len(pattern) > MAX_PATTERN and not allowance.is_stored:
        raise BadPattern(_TOO_LONG)
    allowance.validate_once(pattern, len(pattern), _ALL_PATTERNS, lambda: _measure(pattern))
    return pattern


class _Cache:
    """Keeps compiled patterns up to a total size. The library's cache keeps 500, however large they are."""

    def __init__(self) -> None:
        self._patterns: dict[str, regex.Pattern[str]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def compiled(self, pattern: str) -> regex.Pattern[str]:
        """Compile the pattern, or raise BadPattern, as one that an earlier release stored may do."""
        if known := self._patterns.get(pattern):
            return known
        with self._lock:
            size = _measure(pattern) + len(pattern)
            if self._size + size > _MAX_CACHED_SIZE:
                self._patterns.clear()
                self._size = 0
            self._patterns[pattern] = regex.compile(pattern)
            self._size += size
            # Even with `cache_pattern=False`, the library would keep the text of every pattern.
            regex.purge()
            return self._patterns[pattern]


compiled = _Cache().compiled


def _measure(pattern: str) -> int:
    """Give the size of the pattern with its repeats written out, or raise BadPattern."""
    if len(pattern) > MAX_PATTERN_SIZE:
        # Not MAX_PATTERN: a check adds to the user's pattern before it compiles it.
        raise BadPattern(_TOO_LONG)
    try:
        tree, calls = _parse(pattern)
        # Each call of a group, such as (?1), may compile another copy of the group.
        size = _size(tree) * (1 + calls)
        stretches = _outline(tree).split() if len(pattern) > MAX_PATTERN_TEXT else []
    except RecursionError:
        raise BadPattern("is not a regular expression: it is nested too deeply") from None
    except (regex.error, ValueError) as error:
        raise BadPattern(f"is not a regular expression: {error}") from None
    if size > MAX_PATTERN_SIZE:
        raise BadPattern(
            f"comes to more than the limit of {MAX_PATTERN_SIZE:,} characters with its repeats written out: "
            "lower the counts in { }, or nest fewer repeats"
        )
    # Before it searches for plain text, the library builds a table, in up to cubic time that no timeout covers.
    if any(len(stretch) > MAX_PATTERN_TEXT for stretch in stretches):
        raise BadPattern(
            f"has more than the limit of {MAX_PATTERN_TEXT:,} plain characters in a row: use `contains` for long text"
        )
    return size


def _parse(pattern: str, flags: int = 0) -> tuple[Any, int]:
    """Parse as `regex.compile` does. Give the tree, and the number of calls of groups in it."""
    source = _syntax.Source(pattern)
    info = _syntax.Info(flags, source.char_type, {})
    info.guess_encoding = regex.UNICODE
    source.ignore_space = bool(info.flags & regex.VERBOSE)
    # Not every release of the library that Jurat allows may have this method.
    if hasattr(source, "use_unicode_space"):
        source.use_unicode_space(bool(info.flags & regex.VERSION1))
    try:
        tree = _syntax._parse_pattern(source, info)
    except _syntax._UnscopedFlagSet:
        return _parse(pattern, info.global_flags)
    except KeyError:
        raise ValueError("its flags contradict each other") from None
    if not source.at_end():
        raise regex.error("unbalanced parenthesis", pattern, source.pos)
    for exclusive in (regex.ASCII | regex.LOCALE | regex.UNICODE, regex.VERSION0 | regex.VERSION1):
        if (info.flags & exclusive).bit_count() > 1:
            raise ValueError("its flags contradict each other")
    tree.fix_groups(pattern, bool(info.flags & regex.REVERSE), False)
    return tree, len(info.group_calls)


def _parts(node: Any) -> Iterator[Any]:
    for name in ("items", "branches"):
        yield from getattr(node, name, ())
    for name in ("subpattern", "yes_item", "no_item"):
        if hasattr(node, name):
            yield getattr(node, name)
    if isinstance(node, _syntax.Fuzzy) and "test" in node.constraints:
        yield node.constraints["test"]


def _size(node: Any) -> int:
    if isinstance(node, _syntax.Character):
        return 1
    if isinstance(node, _syntax.Grapheme):
        return _GRAPHEME_SIZE
    inside = sum(map(_size, _parts(node)))
    if isinstance(node, _syntax.GreedyRepeat):
        # The library makes a copy for each required repeat, and one for all the others. The upper count is free.
        return int(node.min_count + 1) * inside + 1
    if isinstance(node, _syntax.SetBase | _syntax.Range) and node.positive and node.case_flags & regex.IGNORECASE:
        return inside + _CASELESS_SET_SIZE
    return max(inside, 1) if isinstance(node, _syntax.Sequence) else inside + 1


def _outline(node: Any) -> str:
    """Write an x for each character that may be joined into plain text, and a space where such text must end."""
    parts = [_outline(part) for part in _parts(node)]
    if isinstance(node, _syntax.GreedyRepeat | _syntax.Any | _syntax.Property):
        return f" {''.join(parts)} "
    if isinstance(node, _syntax.Branch | _syntax.SetBase):
        return "x" * max((part.count("x") for part in parts), default=0)
    return "".join(parts) if parts else "x"
