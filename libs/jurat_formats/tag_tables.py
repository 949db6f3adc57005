"""Lays out results and comparisons by tag, for the terminal, a pull request and the web app."""

from collections.abc import Sequence
from typing import NamedTuple

from jurat_domain.comparing.pairs import AgentComparison
from jurat_domain.comparing.tag_changes import TagChange
from jurat_domain.execution import Execution
from jurat_domain.scoring import Counts
from jurat_domain.tag_results import TagBreakdown
from jurat_formats.numbers import percent

SHOWN = 20
UNTAGGED = "no tag"


class TagRow(NamedTuple):
    tag: str | None
    """The user's text, which the caller must escape. None for the untagged scenarios."""
    cells: list[str]


class TagTable(NamedTuple):
    headings: list[str]
    """Those of the cells, without the tag's."""
    rows: list[TagRow]
    more: int
    """How many tags are left out."""
    agents: Sequence[str] = ()
    """The headings of the last cells, which hold each agent's pass rate."""


def results(execution: Execution, breakdown: TagBreakdown) -> TagTable:
    """Give a row for each tag, with the counts of all agents and, if there are several, the pass rate of each."""
    agents = [f"{agent.id}@{agent.version}" for agent in execution.agents] if len(execution.agents) > 1 else []
    rows = []
    for result in breakdown.tags:
        counts = result.counts
        numbers = counts.total, counts.passed, counts.failed, counts.agent_faults, counts.unjudged
        cells = [_rate(counts), *(f"{number:,}" for number in numbers)]
        rows.append(TagRow(result.tag, cells + [_rate(each) for each in result.agents if agents]))
    headings = ["Pass rate", "Slots", "Passed", "Failed", "Agent faults", "Unjudged"]
    return TagTable(headings, rows, breakdown.more, agents)


def changes(pair: AgentComparison, most: int = SHOWN) -> TagTable:
    shown = pair.tags[:most] + [change for change in pair.tags[most:][-1:] if change.tag is None]
    headings = ["Before", "After", "Change"]
    rows = [TagRow(each.tag, [_side(each.base), _side(each.new), _difference(each)]) for each in shown]
    if any(change.without_base.total for change in shown):
        headings.append("Without a baseline")
        for row, change in zip(rows, shown, strict=True):
            row.cells.append(_side(change.without_base))
    return TagTable(headings, rows, len(pair.tags) - len(shown))


def _rate(counts: Counts) -> str:
    return f"{percent(counts.pass_rate)}%"


def _side(counts: Counts) -> str:
    if not counts.total:
        return "–"
    unjudged = f", {counts.unjudged:,} unjudged" if counts.unjudged else ""
    return f"{_rate(counts)} ({counts.passed:,}/{counts.total:,}{unjudged})"


def _difference(change: TagChange) -> str:
    if change.difference is None:
        return "–"
    return f"{change.difference:+.1f}" if change.difference else "0"
