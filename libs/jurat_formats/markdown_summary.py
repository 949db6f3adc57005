"""A run's result in Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jurat_domain.comparing.comparison import AgentComparison, Comparison, Finding, Side
from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.text import first_few, shorten
from jurat_formats.failures import explain
from jurat_formats.findings import figures, left_out
from jurat_formats.numbers import percent

SHOWN = 10
MAX_BYTES = 60_000
_CUT = "\nThe rest is left out for length.\n"


class Part(NamedTuple):
    execution: Execution
    comparison: Comparison | None
    failures: list[Run]


def document(parts: list[Part], with_baseline: bool) -> bytes:
    """Every experiment's outcome comes before any detail, and the worst first, so that a cut costs the least."""
    parts = sorted(parts, key=lambda p: (not _regressed(p), p.execution.verdict == "pass"))
    lines = ["## Jurat", "", *(_headline(part, with_baseline) for part in parts)]
    lines += [line for part in parts for line in _details(part)]
    content = "\n".join([*lines, ""]).encode()
    if len(content) > MAX_BYTES:
        # Only whole lines: half a code span is no longer code.
        content = content[: content.rindex(b"\n", 0, MAX_BYTES - len(_CUT)) + 1] + _CUT.encode()
    return content


def _regressed(part: Part) -> bool:
    return part.comparison is not None and part.comparison.outcome == "regressed"


def _code(text: str) -> str:
    """A code span, on one line: the one place where GitHub makes no link, mention or markup of anything."""
    text = "".join(c if c.isprintable() else "\ufffd" for c in shorten(" ".join(text.split()), 300))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _headline(part: Part, with_baseline: bool) -> str:
    execution, counts = part.execution, part.execution.counts
    verdict = "no verdict" if execution.verdict == "none" else execution.verdict
    line = f"- {_code(execution.experiment)}: **{verdict}**, {counts.passed} of {counts.total} passed"
    if with_baseline:
        line += f"; {_finding(part.comparison) if part.comparison else 'not compared with the baseline'}"
    return line


def _finding(finding: Finding) -> str:
    if finding.difference is None:
        return f"**nothing to compare**: {figures(finding)}"
    return f"**{finding.outcome}**, {figures(finding)}"


def _details(part: Part) -> Iterator[str]:
    execution = part.execution
    yield from ("", f"### {_code(execution.experiment)}", "")
    if execution.reason:
        yield from (f"It was {execution.status}: {_code(execution.reason)}", "")
    yield "| Agent | Verdict | Pass rate | Passed | Failed | Agent faults | Unjudged |"
    yield "|---|---|--:|--:|--:|--:|--:|"
    for agent in execution.agents:
        counts = agent.counts
        cells = _code(f"{agent.id}@{agent.version}"), agent.verdict, f"{percent(agent.pass_rate)}%"
        tally = counts.passed, counts.failed, counts.agent_faults, counts.unjudged
        yield f"| {' | '.join(map(str, (*cells, *tally)))} |"
    if part.comparison:
        yield from ("", "Against the baseline:", "", *_comparison(part.comparison))
    if part.failures:
        yield from ("", "Did not pass:", "")
    for run in part.failures:
        yield f"- {_code(run.scenario)} by {_code(run.agent)}, repetition {run.repetition}"
        yield from (f"  - {_code(line)}" for line in explain(execution, run)[:3])
    if (more := execution.counts.total - execution.counts.passed - len(part.failures)) > 0:
        yield from ("", f"{more} more did not pass.")


def _comparison(comparison: Comparison) -> Iterator[str]:
    for pair in comparison.agents:
        yield f"- {_code(pair.new.agent)}: {_finding(pair)}"
        yield from (f"  {line}" for line in _pair(pair))
    for heading, names in left_out(comparison).items():
        yield from _names(heading, names)
    if comparison.judge_changed:
        yield "- The judge changed, which may account for a difference."


def _pair(pair: AgentComparison) -> Iterator[str]:
    yield from _names("**Always passed, and now always fail**", pair.broken)
    yield from _names("Always failed, and now always pass", pair.fixed)
    yield from _names("Pass less often", [flip.scenario for flip in pair.flips if -1 < flip.difference < 0])
    yield from _names("Changed in the agent", [*(c.field for c in pair.changes.definition), *pair.changes.sources])
    yield f"- A run: {_spent(pair.base)} → {_spent(pair.new)}"


def _spent(side: Side) -> str:
    seconds = "time unknown" if side.median_seconds is None else f"{side.median_seconds:.2f} s"
    return f"{seconds}, " + ("cost unknown" if side.mean_cost is None else f"{side.mean_cost:.4f} USD")


def _names(heading: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"- {heading}: {first_few([_code(name) for name in names[:SHOWN]], SHOWN, len(names))}"
