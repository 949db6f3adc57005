"""A check's list of texts, which a template may deliver as one text."""

import ast
import json
import re
from contextlib import suppress
from typing import Annotated

from pydantic import BeforeValidator, Field

from jurat_domain.base import Text

MAX_TEXTS = 1_000

_MAY_BE_A_LIST = re.compile(r"[,;|\n]|\A\[.*\]\Z")


def _as_list(given: object) -> object:
    items = _parse_list(given.strip()) if isinstance(given, str) else given
    if isinstance(items, list):
        return [str(item) if type(item) in (int, float) else item for item in items]
    return items


def _parse_list(text: str) -> object:
    """Read a list in JSON or Python, or else a single item. Refuse `a, b`, which may be one text or two."""
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return json.loads(text, parse_int=str, parse_float=str)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            literal = ast.literal_eval(text)
            # Python would read NumPy's ['a' 'b'] as ['ab'].
            if repr(literal).replace(" ", "") == text.replace(" ", ""):
                return literal
    if _MAY_BE_A_LIST.search(text):
        raise ValueError('may be one text or several: write ["a", "b"] or ["a, b"]')
    return [text]


Texts = Annotated[
    list[Text],
    Field(min_length=1, max_length=MAX_TEXTS),
    BeforeValidator(_as_list, json_schema_input_type=list[str | float] | str),
]
