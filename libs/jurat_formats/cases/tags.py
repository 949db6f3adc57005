"""Reads a case's tags from a cell. A tag that cannot be kept is reported, and never costs the case."""

import re
from typing import Any

from jurat_domain.limits import MAX_TAG_LENGTH, MAX_TAGS
from jurat_formats.cases import cells
from jurat_formats.cases.drafts import Draft, Drafts
from jurat_formats.cases.names import plain
from jurat_formats.cases.values import listed, text_of

_SEPARATOR = re.compile(r"[,;|\n]")
_NO_TAG = cells.NOT_APPLICABLE | cells.FORMULA_ERRORS | {""}


def read(column: str, cell: Any, draft: Draft, drafts: Drafts) -> None:
    for item in _items(column, cell):
        tag = " ".join(text_of(item).split())
        if tag in _NO_TAG or tag in draft.tags:
            continue
        if isinstance(item, list | dict) or len(tag) > MAX_TAG_LENGTH or min(tag) < " ":
            drafts.note(f"A tag in '{column}' that is not a text of up to {MAX_TAG_LENGTH} characters", draft.place)
        elif len(draft.tags) == MAX_TAGS:
            drafts.note(f"Tags after the first {MAX_TAGS}", draft.place)
        else:
            draft.tags.append(tag)


def _items(column: str, cell: Any) -> list[Any]:
    """Split a list, or a text such as `a, b`. A category is one name, which may hold a comma."""
    value = cells.parsed(cell)
    if isinstance(value, str) and plain(column) != "category":
        return _SEPARATOR.split(value)
    return listed(value)
