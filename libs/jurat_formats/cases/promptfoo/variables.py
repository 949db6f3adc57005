"""Expands a promptfoo test's variables, and fills templates with them."""

import itertools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from jurat_domain.base import restore_unquoted
from jurat_domain.text import map_text, parse_json
from jurat_formats.cases.drafts import Drafts
from jurat_formats.cases.promptfoo.files import Files, is_file
from jurat_formats.cases.values import Fields, NoEquivalent, text_of

VARIABLE = re.compile(
    r"""\{\{\s* (?:\(\s*(?=[\w-]+\s*\|\s*load))? (?P<name>[\w-]+) (?P<load>\s*\|\s*load\s*\))?
    (?P<path>(?:\.[\w-]+|\[\d{1,9}\])*) \s*(?:\|\s*(?P<filter>dump|trim|upper|lower|safe)\s*)? \}\}""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"\{#(?:(?!\{#).)*?#\}", re.DOTALL)
_VARIABLE_IN_CODE = re.compile(r"""\bvars(?:\\?['"][\])])?(?:\??\.get\(\\?['"]|\??\.|\[\\?['"])([\w-]+)""")
_FILTERS: dict[str, Callable[[str], str]] = {"trim": str.strip, "upper": str.upper, "lower": str.lower}
_MAX_NESTING = 5


def combinations(given: Fields, expands: bool, files: Files) -> Iterator[Fields]:
    """Yield every combination of values: {"a": ["x", "y"]} gives {"a": "x"} and {"a": "y"}. File globs expand too."""
    options: list[list[Any]] = []
    for value in given.values():
        if expands and isinstance(value, list) and value and type(value[0]) is str:
            options.append(value)
        elif is_file(value) and "*" in value:
            options.append([f"file://{path}" for path in files.find(value)])
        else:
            options.append([value])
    for chosen in itertools.product(*options):
        yield dict(zip(given, chosen, strict=True))


def named_in(text: str) -> set[str]:
    """Find the variables that a template or a script reads, as in `{{ city }}` or `context.vars.city`."""
    return {*_VARIABLE_IN_CODE.findall(text), *(found[1] for found in VARIABLE.finditer(text))}


class Variables:
    def __init__(self, values: Fields, files: Files, drafts: Drafts) -> None:
        self.values = values
        self.used: set[str] = set()
        """The names that have been read, directly or through another variable."""
        self._files, self._drafts = files, drafts

    def value(self, name: str, depth: int = 0) -> Any:
        key = name if name in self.values else name.lower()
        if key not in self.values:
            raise NoEquivalent(f"the variable '{name}' has no value")
        if depth > _MAX_NESTING:
            raise NoEquivalent(f"the variable '{name}' refers to itself")
        self.used.add(key)
        value = self.values[key]
        if is_file(value):
            value = self._files.text(value).strip() if value.endswith(".json") else self._files.value(value)
        if type(value) is str:
            return self._fill_text(value.removesuffix("\n"), depth + 1)
        return map_text(value, lambda part: self._files.value(part) if is_file(part) else part)

    def for_code(self, code: str) -> Fields:
        """Give all values, since code may read any. Count as used only those that it names."""
        used = self.used | (self.values.keys() & set(re.findall(r"[\w-]+", code)))
        values = {name: self.value(name) for name in self.values}
        self.used = used
        # promptfoo hands over the content of a YAML file as JSON text.
        values |= {name: text_of(values[name]) for name, given in self.values.items() if is_file(given)}
        self._drafts.count_characters(len(text_of(values)))
        return values

    def fill(self, template: Any) -> Any:
        if not isinstance(template, str):
            self._drafts.count_characters(len(text_of(template)))
        return map_text(template, self._fill_text)

    def _fill_text(self, text: str, depth: int = 0) -> str:
        self._drafts.count_characters(len(text) + 1)
        if "{" not in text:
            return text
        text = _COMMENT.sub("", text)
        rest = VARIABLE.sub("", text)
        if "{{" in rest or "{%" in rest:
            raise NoEquivalent("a template has logic, or a filter that is not known")
        return VARIABLE.sub(lambda found: self._render(found, depth), text)

    def _render(self, found: re.Match[str], depth: int) -> str:
        name, path, filter_name = found.group("name", "path", "filter")
        value = self.value(name, depth)
        if found["load"]:
            value = _loaded(name, value)
        for key in re.findall(r"[\w-]+", path):
            parts = {str(index): item for index, item in enumerate(value)} if isinstance(value, list) else value
            if not isinstance(parts, dict) or key not in parts:
                raise NoEquivalent(f"the variable '{name}{path}' has no value")
            value = parts[key]
        if filter_name == "dump":
            text = json.dumps(restore_unquoted(value), ensure_ascii=False)
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            text = ",".join(value)
        else:
            text = value if isinstance(value, str) else text_of(value)
        if not isinstance(value, str):
            self._drafts.count_characters(len(text))
        return _FILTERS.get(filter_name, str)(text)


def _loaded(name: str, value: object) -> Any:
    try:
        return parse_json(text_of(value))
    except ValueError:
        raise NoEquivalent(f"the variable '{name}' is not JSON, which the filter 'load' needs") from None
