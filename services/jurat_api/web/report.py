"""One HTML file that needs no server and loads nothing."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from importlib.resources import files

from jurat_api.web.excerpts import Room
from jurat_api.web.rendering import bundle, render
from jurat_api.web.run_view import RunView
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.execution import Execution

RUNS = 20
ROOM = Room(steps=60, characters=40_000)


@dataclass(frozen=True)
class Part:
    execution: Execution
    comparison: Comparison | None
    failures: list[RunView]


def document(parts: list[Part], with_baseline: bool) -> bytes:
    css, script = bundle("css")[0], (files("jurat_api.web") / "static" / "run.js").read_text(encoding="utf-8")
    policy = (
        f"default-src 'none'; style-src {_hash(css)}; script-src {_hash(script)}; base-uri 'none'; form-action 'none'"
    )
    own = {"css": css, "script": script, "policy": policy}
    return render("report.html", parts=parts, with_baseline=with_baseline, key=None, **own).encode(errors="replace")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
