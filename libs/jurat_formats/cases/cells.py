"""Parses lists and mappings that were written into a cell as text."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

from jurat_domain.refusals import Refusal
from jurat_formats.cases.values import NoEquivalent, listed, text_of
from jurat_formats.documents import parse_document

NULLS = frozenset(("null", "NULL", "nan", r"\N"))
"""How JSON, SQL and pandas write an empty cell."""
NOT_APPLICABLE = frozenset(("N/A", "n/a", "-", "\u2013", "\u2014"))
"""How people fill a cell that they have no use for."""
FORMULA_ERRORS = frozenset(("#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"))

_BETWEEN_SLASHES = re.compile(r"/.+/[gimsu]{0,4}")
_STRING = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")(\s+(?=['"]))?""")
_LIKE_A_LIST = re.compile(r".*[;|\n].*|[\[{][^,]*,.*[\]}]|\[\s*['\"“‘].*|[^\s,]+(?:\s*,\s*[^\s,]+)+", re.DOTALL)
_NUMBER = re.compile(r"\D?\d[\d,.]*\D?")


def parsed(value: Any) -> Any:
    """Parse text that is a list or a mapping in JSON or as Python prints it. Any other value comes back as it is."""
    if not isinstance(value, str) or value[:1] + value[-1:] not in ("[]", "{}", "()"):
        return value
    with suppress(Refusal):
        return parse_document(value, is_json=True)
    # NumPy prints no commas, and Python would join such strings into one.
    source = _STRING.sub(lambda string: string[1] + ("," if string[2] else ""), value)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError, Refusal):
        literal = ast.literal_eval(source)
        if isinstance(literal, set):
            literal = sorted(literal)
        if isinstance(literal, list | tuple | dict):
            return parse_document(json.dumps(literal), is_json=True)
    return value


def items(value: Any) -> list[Any]:
    """List a cell's items. Text counts as a list only if it is one of quoted texts: `[1]` is a citation."""
    found = parsed(value)
    if isinstance(found, list) and all(type(item) is str for item in found):
        value = found
    return [item for item in listed(value) if text_of(item)]


def phrases(value: Any, column: str, is_cell: bool) -> list[str]:
    """List the texts that a check looks for. A list read as one text would make a check that never finds it."""
    found = items(value)
    if any(isinstance(item, list | dict) for item in found):
        raise NoEquivalent(f"'{column}' should hold a text or a list of texts")
    if is_cell and found == [value] and _LIKE_A_LIST.fullmatch(value) and not _NUMBER.fullmatch(value):
        raise NoEquivalent(f"""'{column}' may hold one text or several: write ["a", "b"] or ["a, b"]""")
    return list(map(text_of, found))


def patterns(value: Any, column: str) -> list[str]:
    """List regular expressions. JavaScript's `/yes/i` would look for the slashes too."""
    found = items(value)
    if found == [value] and _BETWEEN_SLASHES.fullmatch(text_of(value)):
        raise NoEquivalent(
            f"""'{column}' has slashes around its pattern: write (?i)a for /a/i, or ["/a/"] for a path"""
        )
    return list(map(text_of, found))
