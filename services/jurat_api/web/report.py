"""Renders the HTML report: one file that needs no server and loads nothing."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files

from jurat_api.web.excerpts import Limits
from jurat_api.web.rendering import bundle, render
from jurat_api.web.run_view import RunView
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.execution import Execution
from jurat_domain.tag_results import TagBreakdown

RUNS = 20
TAGS = 100
EXCERPT_LIMITS = Limits(steps=60, characters=40_000)


@dataclass(frozen=True)
class Part:
    execution: Execution
    comparison: Comparison | None
    failures: list[RunView]
    tags: TagBreakdown


def document(parts: list[Part], with_baseline: bool) -> bytes:
    css, _ = bundle("css")
    script = (files("jurat_api.web") / "static" / "run.js").read_text(encoding="utf-8")
    page = render("report.html", parts=parts, with_baseline=with_baseline, key=None, css=css, script=script, sha=_hash)
    return page.encode(errors="replace")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
