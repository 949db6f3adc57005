"""Renders templates and bundles static files. It needs no server, so the HTML report uses it too."""

import hashlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from jurat_api.web.messages import messages, page_words
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.comparing.intervals import is_narrow
from jurat_domain.keys import Role
from jurat_domain.refusals import Damaged
from jurat_domain.text import as_text, first_few, shorten
from jurat_domain.usage import Usage
from jurat_formats import findings, tag_tables
from jurat_formats.check_words import check_words
from jurat_formats.failures import FAULTS, error_line
from jurat_formats.numbers import pass_rate, percent
from jurat_formats.pool_text import duration

_HERE = Path(__file__).parent


@cache
def bundle(kind: str) -> tuple[str, str]:
    """Join the static files of one extension. Return the text, and a file name made of its hash."""
    files = sorted((_HERE / "static").glob(f"*.{kind}"), key=lambda file: (file.stem != "base", file.name))
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return text, f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.{kind}"


def _plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def _ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if count := int(abs(seconds) // length):
            return f"{count} {unit} ago" if seconds > 0 else f"in {count} {unit}"
    return "just now" if seconds > -1 else "in a moment"


def _cost(usage: Usage) -> str:
    if usage.cost is None:
        return f"{usage.tokens:,} tokens" if usage.tokens else "–"
    return f"${usage.cost:,.2f}" if usage.cost >= 1 or not usage.cost else f"${usage.cost:.4f}"


def _with_headings(rows: Markup, headings: Sequence[str]) -> Markup:
    """Give each cell its column's heading, which a phone shows beside it."""
    remaining = iter(headings)

    def label(tag: re.Match[str]) -> str:
        nonlocal remaining
        if tag[1] == "tr":
            remaining = iter(headings)
        elif heading := next(remaining, ""):
            return f'{tag[0]} data-heading="{escape(heading)}"'
        return tag[0]

    return Markup(re.sub(r"<(tr|th|td)\b", label, rows))


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"ago": _ago, "cost": _cost, "percent": percent, "shorten": shorten, "number": "{:,}".format}
    templates.filters |= {"as_text": as_text, "plural": _plural, "words": lambda name: str(name).replace("_", " ")}
    templates.globals |= {"bundle": bundle, "findings": findings, "tag_tables": tag_tables, "first_few": first_few}
    templates.filters |= {"window": duration, "check_words": check_words, "error_line": error_line}
    templates.globals["FAULTS"] = FAULTS
    templates.filters |= {"messages": messages, "page_words": page_words, "pass_rate": pass_rate}
    templates.filters["with_headings"] = _with_headings
    templates.globals |= {"DEFAULT_PROJECT": DEFAULT_PROJECT, "ROLES": get_args(Role)}
    templates.policies["json.dumps_kwargs"] = {}  # Do not sort keys: their order is that of a form's rows.
    templates.tests["damage"] = lambda error: isinstance(error, Damaged)
    templates.tests["informative"] = is_narrow
    return templates


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)
