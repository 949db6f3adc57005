"""Reads YAML and JSON files, keeping values as typed (`1.10`, `no`) and giving line numbers in errors."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from jurat_domain.limits import MAX_BYTES, MAX_DEPTH
from jurat_domain.refusals import Refusal, TooLarge
from jurat_domain.text import SURROGATE_ESCAPE, Unquoted, repair_surrogates, shorten, without_lone_surrogates

_MAX_NODES = 10_000_000
_MAX_GROWTH = 1_000
"""How many values aliases may make for each one that is written out."""
_ALWAYS_ALLOWED_NODES = 100_000
_MAX_YAML_DEPTH = 2 * MAX_DEPTH
_CHARACTERS_PER_NODE = 10
_TEXT_TAG = "tag:yaml.org,2002:str"
_TYPED = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d{1,2})?|true|True|TRUE|false|False|FALSE", re.ASCII)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_HINTS = {
    r"^```": "remove the ``` lines",
    r"^ *\t": "if this is YAML, indent with spaces and not tabs",
    "\xa0": "there is a no-break space here",
    r"^\s*(//|/\*)": "comments that start with / are not allowed",
    r",\s*\n\s*[]}]": "remove the comma after the last item",
}


def read_text(path: Path) -> str:
    return decode(read_bytes(path))


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Refusal(f"cannot be read: {error.strerror}") from None
    check_size(len(content))
    return content


def read_head(path: Path | str, size: int) -> bytes:
    with suppress(OSError), Path(path).open("rb") as file:
        return file.read(size)
    return b""


def check_size(size: int, name: str = "") -> None:
    if size > MAX_BYTES:
        raise TooLarge(f"{name} is larger than the limit of {MAX_BYTES // 1_000_000} MB".lstrip())


def decode(content: bytes, encoding: str | None = None, advice: str = "save the file in that encoding") -> str:
    try:
        return content.decode(encoding or json.detect_encoding(content)).removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refusal(f"line {line} is not {encoding or 'UTF-8'}: {advice}") from None
    except (LookupError, ValueError):
        raise Refusal(f"'{encoding}' is not the name of an encoding, as cp1252 and shift_jis are") from None


def parse_document(text: str, is_json: bool) -> Any:
    if not text.strip():
        return None
    try:
        if is_json:
            text = without_lone_surrogates(text)
            return json.loads(text, parse_int=Unquoted, parse_float=Unquoted, object_pairs_hook=_dict_without_repeats)
        return _YamlBuilder(text).document()
    except json.JSONDecodeError as error:
        raise Refusal(f"line {error.lineno} is not valid JSON: {error.msg}{_hint(text, error.lineno)}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Refusal(f"line {line} is not valid YAML: {error.problem}{_hint(text, line)}") from None
    except yaml.YAMLError as error:
        raise Refusal(f"is not valid YAML: {str(error).splitlines()[0]}") from None
    except RecursionError:
        raise Refusal(f"is nested more than {MAX_DEPTH} levels deep") from None


def lines_of(text: str, paths: Sequence[Sequence[str | int]]) -> list[int | None]:
    """Find the line of each path, such as ["agents", 0, "id"], or else of its nearest existing parent."""
    try:
        root = yaml.compose(text, yaml.CBaseLoader) if len(text) < 2_000_000 else None
    except yaml.YAMLError:
        root = None
    return [_line_of(root, path) for path in paths]


def _line_of(node: yaml.Node | None, path: Sequence[str | int]) -> int | None:
    line = None
    for part in path:
        if isinstance(node, yaml.MappingNode):
            place, node = next(((k, v) for k, v in node.value if k.value == part), (None, None))
        elif isinstance(node, yaml.SequenceNode) and isinstance(part, int) and part < len(node.value):
            place = node = node.value[part]
        else:
            break
        line = place.start_mark.line + 1 if place else line
    return line


def _hint(text: str, line: int) -> str:
    """Suggest a fix from this line and the one before, since parsers often fail one line after the cause."""
    near = "\n".join(text.split("\n", line)[max(0, line - 2) : line])
    return "".join(f"; {hint}" for sign, hint in _HINTS.items() if re.search(sign, near, re.MULTILINE))


def _dict_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        [(repeated, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refusal(f"the key '{repeated}' is given twice")
    return mapping


class _Anchored(NamedTuple):
    value: Any
    nodes: int
    levels: int


class _YamlBuilder:
    """Replaces PyYAML's loaders, which read `no` as False, allow repeated keys and are 4 times slower."""

    def __init__(self, text: str) -> None:
        # The C parser refuses surrogate pairs such as "\ud83d\ude00", so use the Python parser for those.
        loader = yaml.BaseLoader if SURROGATE_ESCAPE.search(text) else yaml.CBaseLoader
        self._events: Iterator[Any] = yaml.parse(text, loader)
        self._anchors: dict[str, _Anchored] = {}
        self._nodes = 0
        self._aliased_nodes = 0
        self._deepest = 0
        self._keys: list[str] = []

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        documents = [value for _ in starts if (value := self._value(next(self._events), 0)) is not None]
        if len(documents) > 1:
            raise Refusal("holds several YAML documents: join them into one")
        return documents[0] if documents else None

    def _value(self, event: Any, depth: int) -> Any:
        before, kind = self._nodes, type(event)
        self._nodes += 1
        deepest_before = self._deepest
        if event.anchor and kind is not yaml.AliasEvent:
            self._deepest = depth
        value: Any
        if getattr(event, "tag", None) not in (None, _TEXT_TAG):
            raise _refusal(event, "tags are not read; put quotes around text that starts with !")
        if kind is yaml.ScalarEvent:
            value = repair_surrogates(event.value)
            self._nodes += len(value) // _CHARACTERS_PER_NODE
            is_plain = not event.style and not event.tag
            if is_plain and value in _NULLS:
                value = None
            elif is_plain and _TYPED.fullmatch(value):
                value = Unquoted(value)
        elif kind is yaml.AliasEvent:
            return self._alias(event, depth)
        elif depth > _MAX_YAML_DEPTH:
            raise RecursionError
        elif kind is yaml.SequenceStartEvent:
            value = [self._value(item, depth + 1) for item in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth + 1)
        if depth > self._deepest:
            self._deepest = depth
        if event.anchor:
            self._anchors[event.anchor] = _Anchored(value, self._nodes - before, self._deepest - depth)
            self._deepest = max(self._deepest, deepest_before)
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        bases: list[dict[str, Any]] = []
        for key in self._until(yaml.MappingEndEvent):
            if type(key) is not yaml.ScalarEvent:
                raise _refusal(key, "a key should be text; put quotes around a value that starts with { or [")
            if (name := repair_surrogates(key.value)) in mapping:
                raise _refusal(key, f"the key '{name}' is given twice")
            self._nodes += len(name) // _CHARACTERS_PER_NODE
            self._keys.append(name)
            value = self._value(next(self._events), depth)
            self._keys.pop()
            if name != "<<" or key.style:
                mapping[name] = value
                continue
            for base in value if isinstance(value, list) else [value]:
                if not isinstance(base, dict):
                    raise _refusal(key, "<< takes a mapping")
                bases.append(base)
        if not bases:
            return mapping
        merged: dict[str, Any] = {}
        for base in reversed(bases):
            merged.update(base)
        return merged | mapping

    def _alias(self, event: Any, depth: int) -> Any:
        if event.anchor not in self._anchors:
            raise _refusal(event, f"there is no anchor &{event.anchor}; put quotes around text that starts with *")
        anchored = self._anchors[event.anchor]
        self._nodes += anchored.nodes
        self._aliased_nodes += anchored.nodes - 1
        written = self._nodes - self._aliased_nodes
        limit = min(_MAX_NODES, max(_ALWAYS_ALLOWED_NODES, written * _MAX_GROWTH))
        if self._nodes > limit:
            raise self._over_limit(event, f"{limit:,} values, or as much text, for a file of this size")
        # A merge adds no level, since its keys join the mapping that holds it.
        is_merged = self._keys[-1:] == ["<<"]
        deepest = depth + anchored.levels - (1 if is_merged else 0)
        if deepest > _MAX_YAML_DEPTH:
            raise self._over_limit(event, f"{MAX_DEPTH} levels of nesting")
        self._deepest = max(self._deepest, deepest)
        return anchored.value

    def _over_limit(self, event: Any, limit: str) -> Refusal:
        field = f", at {shorten('.'.join(self._keys), 200)}" if self._keys else ""
        return _refusal(event, f"aliases make more than the limit of {limit}{field}: use fewer, or nest them less")

    def _until(self, end: type) -> Iterator[Any]:
        for event in self._events:
            if type(event) is end:
                return
            yield event


def _refusal(event: Any, cause: str) -> Refusal:
    return Refusal(f"line {event.start_mark.line + 1}: {cause}")
