"""Fills the fields of a scenario or an evaluation, each in the way that suits it."""

import re
from collections.abc import Callable
from typing import Any

from jurat_domain.base import restore_unquoted
from jurat_domain.key_shapes import SECRET_REFERENCE
from jurat_domain.refusals import Refusal
from jurat_domain.templates.inputs import Inputs, file_named
from jurat_domain.templates.variables import Unfilled, Variables, loose
from jurat_domain.text import as_text, shorten

Path = tuple[str | int, ...]
Fill = Callable[[Variables], Any]

_PROSE = {"prompt", "turns", "expectation", "judging_instructions", "goal"}
_PATTERNS = {"matches", "command_succeeded"}
_CODE = {"setup", "python", "program", "interpreter", "readable", "sources"}
FORBIDDING = {"not_contains", "tool_not_called"}
_LIKE_A_LIST = re.compile(r".*[,;|\n].*|\s*\[.*\]\s*", re.DOTALL)
_LONE_VARIABLE = re.compile(r"\{\{\s*\w+\s*\}\}")
_JSON = {"with", "arguments", "json_schema", "value"}
_DATA = {*_JSON, "env"}
"""Fields whose keys are the user's own, and so have no meaning here."""
_VARIABLE = re.compile(r"\{\{\s*(\w+)")


def has_template(text: str) -> bool:
    return "{{" in text or "{%" in text


def variable_in(text: str, variables: Variables) -> str | None:
    """Find a variable that a text seems to expect, in a field that is not filled."""
    return next((name for name in _VARIABLE.findall(text) if loose(name) in map(loose, variables)), None)


class Fields:
    """Prepares written values once, to fill them for each row."""

    def __init__(self, inputs: Inputs, fills_templates: bool = True) -> None:
        self._inputs, self._fills_templates = inputs, fills_templates
        self.names: set[str] = set()
        """The variables that the templates use."""
        self.has_templates = False

    def prepare(self, written: Any, path: Path = ()) -> Fill:
        return self._varying(written, path) or (lambda _: written)

    def _varying(self, written: Any, path: Path) -> Fill | None:
        """Return None for a value that stays as it is."""
        field = _field_of(path)
        if (field in _PROSE or path[:1] == ("vars",)) and (name := file_named(written)):
            return self._file(name, path)
        if isinstance(written, dict):
            fills = {key: fill for key, item in written.items() if (fill := self._varying(item, (*path, key)))}
            if not fills:
                return None
            return lambda variables: written | {key: fill(variables) for key, fill in fills.items()}
        if isinstance(written, list):
            items = [(item, self._varying(item, (*path, n))) for n, item in enumerate(written)]
            if not any(fill for _, fill in items):
                return None
            return lambda variables: [fill(variables) if fill else item for item, fill in items]
        if not (self._fills_templates and isinstance(written, str) and has_template(written)):
            return None
        return (
            _unfilled_code(written, path)
            if field in _CODE or ("workspace" in path and field == "after")
            else self._text(written, path)
        )

    def _text(self, source: str, path: Path) -> Fill:
        from jurat_domain.templates.text import compiled  # Jinja is slow to import, and most projects need none.

        try:
            template = compiled(source, _is_pattern(path), needs_values=_is_criterion(path))
        except Unfilled as error:
            raise Refusal.at(path, str(error)) from None
        self.names.update(template.names)
        self.has_templates = True
        field = _field_of(path)
        is_one_forbidden = field in FORBIDDING and _LONE_VARIABLE.fullmatch(source)

        def fill(variables: Variables) -> Any:
            try:
                value = template.fill(variables)
            except Unfilled as error:
                raise Unfilled(str(error), *path) from None
            if field == "env" and set(SECRET_REFERENCE.findall(str(value))) - set(SECRET_REFERENCE.findall(source)):
                raise Unfilled("a variable's value cannot name a secret", *path)
            if is_one_forbidden and isinstance(value, str) and _LIKE_A_LIST.fullmatch(value):
                advice = "write `| split(';')` or `| fromjson` for several, or `| string` for one"
                raise Unfilled(f"'{shorten(value, 60)}' may be one text or several: {advice}", *path)
            return value if field in _JSON or isinstance(value, str) else _without_mappings(value)

        return fill

    def _text_of_file(self, name: str, path: Path) -> Fill:
        text = self._inputs.text(name, is_answer=_is_answer(path))
        return (lambda _: text) if path[:1] == ("vars",) else self.prepare(text, path)

    def _file(self, name: str, path: Path) -> Fill:
        """Read a file as a template or, if a variable names the file, as data."""
        if not (self._fills_templates and has_template(name)):
            try:
                return self._text_of_file(name, path)
            except Refusal as refusal:
                raise (refusal if refusal.faults[0].path else refusal.under(*path)) from None
        fill_name = self._text(name, path)

        def read(variables: Variables) -> str:
            try:
                return self._inputs.text(str(fill_name(variables)), is_from_data=True, is_answer=_is_answer(path))
            except Refusal as refusal:
                raise Unfilled(str(refusal), *path) from None

        return read


def _field_of(path: Path) -> str | None:
    names = [part for part in path if isinstance(part, str)]
    return next((name for name in names if name in _DATA), names[-1] if names else None)


def _is_answer(path: Path) -> bool:
    return path[:1] == ("vars",) or _is_criterion(path)


def _is_pattern(path: Path) -> bool:
    return _field_of(path) in _PATTERNS or ("json_schema" in path and path[-1] == "pattern")


def _is_criterion(path: Path) -> bool:
    return _field_of(path) in ("expectation", "judging_instructions") or ("check" in path and "with" not in path)


def _without_mappings(value: Any) -> Any:
    """Write each mapping as JSON text, so that a table's value cannot define a check or a command."""
    if isinstance(value, list):
        return list(map(_without_mappings, value))
    return as_text(restore_unquoted(value)) if isinstance(value, dict) else value


def _unfilled_code(source: str, path: Path) -> Fill:
    """Leave a command as it is, since a value in it could run as code. Refuse one that expects a variable."""

    def keep(variables: Variables) -> str:
        if name := variable_in(source, variables):
            raise Unfilled(f"is not filled, since a value could run as code: pass '{name}' in `env` or `with`", *path)
        return source

    return keep
