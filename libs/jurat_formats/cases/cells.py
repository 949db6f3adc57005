"""Parses lists and mappings that were written into a cell as text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from jurat_domain.refusals import Refusal
from jurat_domain.templates import variables
from jurat_formats.cases.values import NoEquivalent, listed, text_of
from jurat_formats.documents import parse_document

NULLS = frozenset(("null", "NULL", "nan", r"\N"))
"""How JSON, SQL and pandas write an empty cell."""
NOT_APPLICABLE = frozenset(("N/A", "n/a", "-", "\u2013", "\u2014"))
FORMULA_ERRORS = variables.FORMULA_ERRORS

_JAVASCRIPT_REGEX = re.compile(r"/.+/[gimsu]{0,4}")
_QUOTED_STRING = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")
_LIKE_A_LIST = re.compile(
    r".*[;|\n].*|[\[{][^,]*,.*[\]}]|\[\s*['\"“‘].*|[^\s,]+(?:\s*,\s*[^\s,]+)+|\S+ (?:or|OR|/) \S+", re.DOTALL
)
_NUMBER = re.compile(r"\D?\d[\d,.]*\D?")


def parsed(value: Any) -> Any:
    """Parse a JSON or Python list or mapping out of text. Return any other value unchanged."""
    if not isinstance(value, str) or value[:1] + value[-1:] not in ("[]", "{}", "()"):
        return value
    with suppress(Refusal):
        return parse_document(value, is_json=True)
    # Add the commas to NumPy's ['a' 'b'], which Python would read as ['ab'].
    source = _QUOTED_STRING.sub(lambda string: string[1] + ("," if string[2] else ""), value)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, Refusal):
        literal = ast.literal_eval(source)
        if isinstance(literal, set):
            literal = sorted(literal)
        if isinstance(literal, list | tuple | dict):
            return parse_document(json.dumps(literal), is_json=True)
    return value


def items(value: Any) -> list[Any]:
    """List a cell's items. The text `["a", "b"]` gives two, but `[1]` stays text, as it may be a citation."""
    found = parsed(value)
    if isinstance(found, list) and all(type(item) is str for item in found):
        value = found
    return [item for item in listed(value) if text_of(item)]


def phrases(value: Any, column: str, is_cell: bool) -> list[str]:
    """List the texts that a check looks for. Refuse a cell such as `a; b`, which may mean one text or two."""
    found = items(value)
    if any(isinstance(item, list | dict) for item in found):
        raise NoEquivalent(f"'{column}' should hold a text or a list of texts")
    if is_cell and found == [value] and _LIKE_A_LIST.fullmatch(value) and not _NUMBER.fullmatch(value):
        raise NoEquivalent(f"""'{column}' may hold one text or several: write ["a", "b"] or ["a, b"]""")
    return list(map(text_of, found))


def patterns(value: Any, column: str) -> list[str]:
    """List regular expressions. Refuse JavaScript's `/yes/i`, whose slashes Python would match literally."""
    found = items(value)
    if found == [value] and _JAVASCRIPT_REGEX.fullmatch(text_of(value)):
        raise NoEquivalent(
            f"""'{column}' has slashes around its pattern: write (?i)a for /a/i, or ["/a/"] for a path"""
        )
    return list(map(text_of, found))
