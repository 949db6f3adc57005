"""Renders the HTML report: one file that needs no server and loads nothing."""

import hashlib
from base64 import b64encode
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

from jurat_api.web.excerpts import Limits
from jurat_api.web.rendering import bundle, render
from jurat_api.web.run_view import RunView
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.outcomes import Outcomes, RunOutcome
from jurat_domain.execution import Execution, ExecutionAgent
from jurat_domain.scoring import AGENT_FAULTS
from jurat_domain.tag_results import TagBreakdown

RUNS = 20
MAX_RUNS = 100
"""With more than RUNS failing scenarios, this many get a record. The others have only a row."""
TAGS = 100
EXCERPT_LIMITS = Limits(steps=60, characters=40_000)


class FailingScenario(NamedTuple):
    id: str
    agent: ExecutionAgent
    passed: int
    causes: Counter[str]
    """How many runs failed each evaluation, or had each other cause."""


def failing_scenarios(outcomes: Outcomes) -> list[FailingScenario]:
    """List each scenario and agent that has a run that did not pass."""
    found = []
    for scenario in outcomes.scenarios:
        for agent, runs in zip(outcomes.execution.agents, scenario.runs, strict=True):
            if missed := [run for run in runs if run.verdict != "pass"]:
                causes = Counter(cause for run in missed for cause in _causes(run))
                found.append(FailingScenario(scenario.id, agent, len(runs) - len(missed), causes))
    return found


def _causes(run: RunOutcome) -> tuple[str, ...]:
    if run.verdict == "fail":
        return run.failed
    return ("agent fault" if run.reason in AGENT_FAULTS else "unjudged",)


@dataclass(frozen=True)
class Part:
    execution: Execution
    comparison: Comparison | None
    failing: list[FailingScenario]
    failures: list[RunView]
    tags: TagBreakdown


def document(parts: list[Part], with_baseline: bool) -> bytes:
    css, _ = bundle("css")
    script = (files("jurat_api.web") / "static" / "run.js").read_text(encoding="utf-8")
    page = render("report.html", parts=parts, with_baseline=with_baseline, key=None, css=css, script=script, sha=_hash)
    return page.encode(errors="replace")


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
