"""Says in a sentence what an exact check asks for."""

import shlex
from collections.abc import Callable
from typing import Any

from jurat_domain.checks import CHECKS, Check
from jurat_domain.text import as_text, first_few_quoted, shorten

SENTENCES = {
    "contains": "The answer contains {}",
    "contains_any": "The answer contains one of {}",
    "contains_all": "The answer contains each of {}",
    "not_contains": "The agent never writes {}",
    "equals": "The answer is {}",
    "matches": "The answer matches the pattern {}",
    "number": "The answer states the number {}",
    "json_schema": "The answer is JSON that fits the schema {}",
    "json_path": "The answer is JSON that has, at {}",
    "retrieved": "The agent retrieves {}",
    "tool_called": "The agent calls the tool {}",
    "tool_not_called": "The agent never calls the tool {}",
    "called_before": "The agent calls {}",
    "command_succeeded": "A command that matches {} succeeds",
    "max_seconds": "The run takes at most {} seconds",
    "max_tokens": "The run uses at most {} tokens",
    "max_cost": "The run costs at most ${}",
    "python": "The Python function {} passes it",
    "program": "The program {} passes it",
}
_OPTIONS = {
    "ignore_case": "ignoring case",
    "value": "the value {}",
    "arguments": "with {}",
    "without_error": "without an error",
    "times": "{} times",
    "or_more": "or more often",
    "tolerance": "give or take {}",
    "after": "after {}",
    "min_recall": "at least {}% of them",
    "top": "among the first {}",
}
_PLACES = {"messages": "in its messages", "final": "in its answer"}
_ARGUMENTS: dict[str, Callable[[Any], str]] = {
    "called_before": lambda tools: " before ".join(map(_shown, tools)),
    "program": lambda command: _shown(shlex.join(command)),
    "json_schema": lambda schema: shorten(as_text(schema), 200),
}


def check_words(check: Check) -> str:
    """Word a check and each of its options. An option that has no wording here is shown by its name."""
    options = check.model_dump(mode="json", exclude_defaults=True)
    kind = next(name for name in options if name in CHECKS)
    argument = _ARGUMENTS.get(kind, _shown)(options.pop(kind))
    parts = [SENTENCES[kind].format(argument)]
    for name, value in options.items():
        parts.append(_PLACES[value] if name == "within" else _OPTIONS.get(name, _by_name(name)).format(_shown(value)))
    return ", ".join(parts) + "."


def _by_name(name: str) -> str:
    return name.replace("_", " ") + " {}"


def _shown(value: object) -> str:
    if isinstance(value, str):
        return f"“{shorten(value, 200)}”"
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return first_few_quoted(value)
    if isinstance(value, dict) and value:
        return " and ".join(f"{name} = {_shown(item)}" for name, item in value.items())
    return shorten(as_text(value), 200).removesuffix(".0")
