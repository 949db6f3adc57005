"""Refuse API keys written into a definition, which would be stored."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pydantic import JsonValue

from jurat_domain.base import Model
from jurat_domain.key_shapes import KEY_SHAPES, SECRET_REFERENCE, find_keys
from jurat_domain.program import Program
from jurat_domain.project import Project
from jurat_domain.refusals import Refusal

FieldPath = list[str | int]

_ADVICE = "holds a key, which would be stored: write ${secret:NAME} in its place, and set JURAT_SECRET_NAME"
# Prompts and tools may hold a fake key for a leak test, and `after` commands may search for that key.
_UNSCANNED_FIELDS = {"id", "name", "revision", "sources", "system", "tools", "pinned", "after"}
_SECRET_NAME = re.compile(r"(key|token|secret|password|passwd|authorization|credentials?|cookie)$", re.IGNORECASE)
_HARMLESS_NAME = re.compile(r"(public|cache|idempotency|partition|sort|routing|project|page)[_-]?(key|token)$", re.I)
_TOKEN = re.compile(r"(?:Bearer |Basic |Token )?(?P<token>[^\s/.~$]\S*)", re.IGNORECASE)
_NAMED_VALUE = re.compile(r"""(?<![\w-])([\w-]++)(?:=|: ?)["']?((?:Bearer |Basic )?[^\s&"'=]++)""")
_URL_PASSWORD = re.compile(r"://[^/@:\s]*+:([^/@\s]++)@")
_MADE_UP = re.compile(r"(?<![a-z])(test|dummy|fake|mock|placeholder|unused|local|changeme|your|not)(?![a-z])", re.I)
_LONGEST_PLACEHOLDER = 31


def refuse_literal_keys(project: Project) -> None:
    """Raise at the first key. This is not a pydantic validator, which would also reject stored definitions."""
    for path, definition in _definitions(project):
        settings = definition.model_dump(mode="json", exclude_defaults=True, exclude=_UNSCANNED_FIELDS)
        if field := next(_fields_with_keys(settings, path, ""), None):
            raise Refusal.at(field, _ADVICE)


def holds_key(text: str) -> bool:
    """Say whether a file's text holds something of a key's shape that is not plainly made up."""
    return any(not _is_placeholder(text[start:end]) for start, end in find_keys(text))


def _definitions(project: Project) -> Iterator[tuple[FieldPath, Model]]:
    for position, agent in enumerate(project.agents):
        yield ["agents", position], agent
    for position, experiment in enumerate(project.experiments):
        for field, workspace in experiment.workspaces():
            yield ["experiments", position, *field], workspace
        for scenario, check in experiment.custom_checks():
            if check.env:
                yield ["experiments", position, "scenarios", scenario, "check"], Program(env=check.env)


def _fields_with_keys(value: JsonValue, path: FieldPath, name: str) -> Iterator[FieldPath]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields_with_keys(item, [*path, key], key)
    elif isinstance(value, list):
        for position, (before, item) in enumerate(pairwise(["", *value])):
            option = before if isinstance(before, str) and before.startswith("-") else ""
            yield from _fields_with_keys(item, [*path, position], option)
    elif isinstance(value, str) and _holds_key(name, SECRET_REFERENCE.sub("", value)):
        yield path


def _holds_key(name: str, text: str) -> bool:
    if any(not _is_placeholder(found[0]) for found in KEY_SHAPES.finditer(text)):
        return True
    values = [(name, text), *_NAMED_VALUE.findall(text), *(("password", word) for word in _URL_PASSWORD.findall(text))]
    return any(_names_a_secret(name) and _looks_like_a_key(name, value) for name, value in values)


def _names_a_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _looks_like_a_key(name: str, value: str) -> bool:
    found = _TOKEN.fullmatch(value.strip())
    token = found["token"] if found else ""
    if len(token) < (8 if "passw" in name.lower() else 16) or "://" in token:
        return False
    return any(map(str.isdigit, token)) and any(map(str.isalpha, token)) and not _is_placeholder(token)


def _is_placeholder(key: str) -> bool:
    return len(key) <= _LONGEST_PLACEHOLDER and bool(_MADE_UP.search(key))
