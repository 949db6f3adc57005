"""Converts expected tool calls to checks."""

import re
from collections import Counter
from typing import Any

from jurat_domain.arguments import includes
from jurat_domain.base import restore_unquoted
from jurat_domain.limits import MAX_EVALUATIONS
from jurat_formats.cases import cells
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.values import Fields, NoEquivalent, listed, require_known, text_of

Call = tuple[str, Fields]

_NAME_KEYS = ("name", "tool", "tool_name")
_ARGUMENT_KEYS = ("input_parameters", "inputParameters", "arguments", "args", "parameters", "input", "tool_input")
_IGNORED_KEYS = ("description", "reasoning", "output", "type", "id")
_TOOL_NAME = re.compile(r"[\w./:@ -]+")
_NO_TOOL = re.compile(r"none|no tools?", re.IGNORECASE)
_NO_NAME = re.compile(r"\*|(?:any|all|every|anything|everything|others?|none|yes|no|true|false)(?: .*)?", re.IGNORECASE)
_CONJUNCTION = re.compile(r" (?:or|and|then) |/|_\w+ +\w|\w +\w+_", re.IGNORECASE)


def read(value: Any, draft: Draft, drafts: Drafts) -> list[Call]:
    if isinstance(value, str) and _NO_TOOL.fullmatch(value):
        return []
    if isinstance(value, str) and cells.parsed(value) is value and _CONJUNCTION.search(value):
        raise NoEquivalent("""a text may name one tool or several: write ["a", "b"] or ["a and b"]""")
    calls: list[Call] = []
    for item in listed(cells.parsed(value)):
        if isinstance(item, dict):
            calls.append(_call(item, draft, drafts))
        else:
            calls += [(name.strip(), {}) for name in re.split("[,;|\n]", text_of(item)) if name.strip()]
    for name, _ in calls:
        if _NO_NAME.fullmatch(name):
            raise NoEquivalent(f"'{name}' names no tool: list the tools, or forbid all with `none` in expected_tools")
    if not all(_TOOL_NAME.fullmatch(name) for name, _ in calls):
        raise NoEquivalent("a tool should be a name, or a mapping with 'name' and 'arguments'")
    if len(calls) > MAX_EVALUATIONS:
        raise NoEquivalent(f"more than the limit of {MAX_EVALUATIONS} tools are listed")
    return calls


def read_forbidden(value: Any, draft: Draft, drafts: Drafts) -> list[Call]:
    """Like `read`, but also refuse `cancel delete`. As one name it would match no call, and always pass."""
    calls = read(value, draft, drafts)
    if isinstance(value, str) and cells.parsed(value) is value and any(" " in name for name, _ in calls):
        raise NoEquivalent("""a text may name one tool or several: write ["a", "b"] or ["a b"]""")
    return calls


def _call(item: Fields, draft: Draft, drafts: Drafts) -> Call:
    if isinstance(item.get("function"), dict):
        item = item["function"]
    require_known(item, (*_NAME_KEYS, *_ARGUMENT_KEYS, *_IGNORED_KEYS), "an expected tool's '{}' has no equivalent")
    drafts.note_unused("An expected tool's", item, (*_NAME_KEYS, *_ARGUMENT_KEYS), draft.place)
    name = next((text_of(item[key]) for key in _NAME_KEYS if key in item), "")
    arguments = cells.parsed(next((item[key] for key in _ARGUMENT_KEYS if item.get(key)), {}))
    if not isinstance(arguments, dict):
        raise NoEquivalent("an expected tool's arguments should be a mapping")
    return name, restore_unquoted(arguments)


def expect(calls: list[Call], draft: Draft, **options: object) -> None:
    """Add checks that require a separate call for each expected call, and allow extra calls. If none, forbid all."""
    if not calls:
        draft.ask("Does the agent answer without calling any tool?", about="absence")
    # Also check each repeated tool's total, or one call f(a=1, b=2) would satisfy both f(a=1) and f(b=2).
    totals: list[Call] = [(name, {}) for name, count in Counter(name for name, _ in calls).items() if count > 1]
    checked: list[Call] = []
    for name, arguments in calls + totals:
        if (name, arguments) not in checked:
            checked.append((name, arguments))
            times = sum(1 for other, given in calls if other == name and includes(given, arguments))
            count = {"times": times, "or_more": True} if times > 1 else {}
            draft.check("tool_called", name, arguments=arguments, **count, **options)
