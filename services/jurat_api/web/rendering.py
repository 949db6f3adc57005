"""Templates and static files. Nothing here needs a server, so a report can be made from them too."""

import hashlib
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from jurat_domain.comparing.intervals import says_something
from jurat_domain.text import shorten
from jurat_domain.usage import Usage
from jurat_formats import findings
from jurat_formats.numbers import percent

_HERE = Path(__file__).parent


@cache
def bundle(kind: str) -> tuple[str, str]:
    """All the "css" or "js" as one text, base first, and a name for it that changes with it."""
    files = sorted((_HERE / "static").glob(f"*.{kind}"), key=lambda file: (file.stem != "base", file.name))
    text = "\n".join(file.read_text(encoding="utf-8") for file in files)
    return text, f"{hashlib.sha256(text.encode()).hexdigest()[:12]}.{kind}"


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
    templates.filters["words"] = lambda name: str(name).replace("_", " ")
    templates.globals |= {"bundle": bundle, "findings": findings}
    templates.tests["telling"] = says_something
    return templates


def render(template: str, /, **values: Any) -> str:
    return _templates().get_template(template).render(values)
