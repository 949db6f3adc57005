"""Fill in `${secret:NAME}` references, and mask secrets in text and records before they are stored."""

import json
import re
from base64 import b64encode
from bisect import bisect
from collections.abc import Iterable, Mapping
from copy import copy
from functools import lru_cache
from itertools import accumulate
from math import ceil
from typing import Self
from urllib.parse import quote, quote_plus

from jurat_domain.base import Model
from jurat_domain.key_shapes import SECRET_REFERENCE, Span, find_keys, starting_a_word
from jurat_domain.record import Record, Step
from jurat_domain.secret_values import is_word, secrets_in_environment

PREFIX = "JURAT_SECRET_"
MASK = "[masked]"
_PROJECT_SECRET = re.compile(r"JURAT_PROJECT_SECRET_(?P<project>\w+?)__(?P<name>\w+)")
_MIN_MASKED_LENGTH = 4
"""Shorter values, such as "x", would match in every record."""
_MIN_SUBSTRING_LENGTH = 8
"""Shorter secrets are masked only as whole words."""
_LETTERS = "A-Za-z0-9_"


class MissingSecret(Exception):
    """A definition refers to a secret that is not set."""


@lru_cache(4096)
def _patterns(secret: str) -> dict[str, re.Pattern[str]]:
    in_json = (json.dumps(secret, ensure_ascii=escaped)[1:-1] for escaped in (True, False))
    spellings = {secret, *in_json, repr(secret)[1:-1], quote(secret, safe=""), quote_plus(secret)}
    if len(secret) < _MIN_SUBSTRING_LENGTH or is_word(secret):
        return {spelling: re.compile(_whole_word(spelling)) for spelling in spellings}
    spellings.update(_in_base64(secret.encode(errors="replace"), offset) for offset in range(3))
    return {spelling: re.compile(re.escape(spelling)) for spelling in spellings}


def _in_base64(secret: bytes, offset: int) -> str:
    """Return the Base64 characters that stand for the secret alone, when `offset` bytes come before it."""
    first, last = ceil(offset * 8 / 6), (offset + len(secret)) * 8 // 6
    return b64encode(bytes(offset) + secret).decode()[first:last]


def _whole_word(word: str) -> str:
    pattern = re.escape(word)
    if re.match(f"[{_LETTERS}]", word[0]):
        pattern = starting_a_word(pattern, _LETTERS)
    if re.match(f"[{_LETTERS}]", word[-1]):
        pattern += f"(?![{_LETTERS}])"
    return pattern


def _patterns_of_all(secrets: Iterable[str]) -> dict[str, re.Pattern[str]]:
    patterns: dict[str, re.Pattern[str]] = {}
    for secret in map(str.strip, secrets):
        if len(secret) >= _MIN_MASKED_LENGTH:
            patterns |= _patterns(secret)
    return patterns


class Secrets:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._named = {k.removeprefix(PREFIX): v for k, v in environment.items() if k.startswith(PREFIX)}
        self._other_credentials = secrets_in_environment(environment)
        self._projects_own: dict[str, str] = {}
        self._of_projects: dict[str, dict[str, str]] = {}
        for variable, value in environment.items():
            if found := _PROJECT_SECRET.fullmatch(variable):
                self._of_projects.setdefault(found["project"].lower().replace("_", "-"), {})[found["name"]] = value
                self._other_credentials.append(value)
        self._patterns = _patterns_of_all([*self._named.values(), *self._other_credentials])

    def of_project(self, project: str) -> Self:
        """Return a copy in which `${secret:NAME}` also names the project's own secrets, before the shared ones."""
        changed = copy(self)
        changed._projects_own = self._of_projects.get(project, {})
        changed._named = self._named | changed._projects_own
        return changed

    def projects_own(self, name: str) -> str | None:
        return self._projects_own.get(name)

    def given_to(self, *definitions: Model | None) -> Self:
        """Return a copy that masks a common word ("admin") only if a definition refers to that secret.

        An agent that never got the secret can only be using the word by chance.
        """
        words = {name for name, value in self._named.items() if is_word(value.strip())}
        if not words:
            return self
        for definition in filter(None, definitions):
            words -= set(SECRET_REFERENCE.findall(definition.model_dump_json()))
        named = [value for name, value in self._named.items() if name not in words]
        return self._with_patterns(_patterns_of_all([*named, *self._other_credentials]))

    def including(self, values: Iterable[str]) -> Self:
        return self._with_patterns(self._patterns | _patterns_of_all(values))

    def _with_patterns(self, patterns: dict[str, re.Pattern[str]]) -> Self:
        changed = copy(self)
        changed._patterns = patterns
        return changed

    def fill(self, template: str) -> str:
        try:
            return SECRET_REFERENCE.sub(lambda reference: self._named[reference[1]], template)
        except KeyError as missing:
            raise MissingSecret(f"{PREFIX}{missing.args[0]} is not set where the runner runs") from None

    def fill_env(self, templates: Mapping[str, str]) -> dict[str, str]:
        return {name: self.fill(template) for name, template in templates.items()}

    def fill_headers(self, templates: Mapping[str, str]) -> dict[str, str]:
        """Fill in and strip each value. A secret from a file often ends in a line break, which no header can hold."""
        return {name: self.fill(template).strip() for name, template in templates.items()}

    def find(self, text: str) -> list[Span]:
        """List the spans of secrets and keys in order, merging overlaps."""
        found = list(find_keys(text))
        for spelling, pattern in self._patterns.items():
            if spelling in text:
                found += (match.span() for match in pattern.finditer(text))
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1])
            else:
                spans.append((start, end))
        return spans

    def mask(self, text: str) -> str:
        parts, position = [], 0
        for start, end in self.find(text):
            parts.append(text[position:start])
            position = end
        return MASK.join([*parts, text[position:]])

    def tail(self, text: str, length: int) -> str:
        """Return the end of a text, unmasked, extended so that it does not start inside a secret."""
        cut = max(0, len(text) - length)
        for start, end in self.find(text):
            if start < cut < end:
                return text[start:]
        return text[cut:]

    def mask_record(self, record: Record) -> Record:
        """Mask every step. Return `record` itself if nothing changes."""
        # For speed, search all steps at once, then mask only the steps with a match.
        texts = ["\0".join(_texts_in(vars(step).values())) for step in record]
        spans = self.find("\0".join(texts))
        if not spans:
            return record
        step_ends = list(accumulate(len(text) + 1 for text in texts))
        masked = record.copy()
        for position in {bisect(step_ends, start) for start, _ in spans}:
            masked[position] = self._mask_step(record[position])
        return record if masked == record else masked

    def _mask_step(self, step: Step) -> Step:
        masked = {name: self._mask_value(value) for name, value in vars(step).items() if value and name != "type"}
        return step.model_copy(update={name: value for name, value in masked.items() if value != getattr(step, name)})

    def _mask_value(self, value: object) -> object:
        match value:
            case str():
                return self.mask(value)
            case list():
                return [self._mask_value(item) for item in value]
            case dict():
                return {self.mask(key): self._mask_value(item) for key, item in value.items()}
            # A secret of digits may reach a tool as a number.
            case int() | float() if not isinstance(value, bool) and MASK in (masked := self.mask(str(value))):
                return masked
        return value


def _texts_in(values: Iterable[object]) -> list[str]:
    texts: list[str] = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, dict):
            texts += [*value, *_texts_in(value.values())]
        elif isinstance(value, list):
            texts += _texts_in(value)
        elif value:
            texts.append(str(value))
    return texts
