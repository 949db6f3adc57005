"""Lays out results and comparisons by tag, for the terminal, a pull request and the web app."""

from collections.abc import Sequence
from typing import NamedTuple

from jurat_domain.comparing.pairs import AgentComparison
from jurat_domain.comparing.tag_changes import TagChange
from jurat_domain.execution import Execution
from jurat_domain.scoring import Counts
from jurat_domain.tag_results import TagBreakdown
from jurat_formats.numbers import pass_rate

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
    """Further headings, which are the names of agents."""


def results(execution: Execution, breakdown: TagBreakdown) -> TagTable:
    """Give a row for each tag, with a cell for each count or, if there are several agents, for each agent."""
    if len(execution.agents) > 1:
        by_agent = [TagRow(result.tag, list(map(_in_one_cell, result.agents))) for result in breakdown.tags]
        return TagTable([], by_agent, breakdown.more, [f"{agent.id}@{agent.version}" for agent in execution.agents])
    rows = []
    for result in breakdown.tags:
        counts = result.counts
        numbers = counts.total, counts.passed, counts.failed, counts.agent_faults, counts.unjudged
        rows.append(TagRow(result.tag, [pass_rate(counts), *(f"{number:,}" for number in numbers)]))
    headings = ["Pass rate", "Slots", "Passed", "Failed", "Agent faults", "Unjudged"]
    return TagTable(headings, rows, breakdown.more)


def changes(pair: AgentComparison, most: int = SHOWN) -> TagTable:
    shown = pair.tags[:most] + [change for change in pair.tags[most:][-1:] if change.tag is None]
    headings = ["Before", "After", "Change"]
    rows = [TagRow(each.tag, [_in_one_cell(each.base), _in_one_cell(each.new), _difference(each)]) for each in shown]
    if any(change.without_base.total for change in shown):
        headings.append("Without a baseline")
        for row, change in zip(rows, shown, strict=True):
            row.cells.append(_in_one_cell(change.without_base))
    return TagTable(headings, rows, len(pair.tags) - len(shown))


def _in_one_cell(counts: Counts) -> str:
    if not counts.total:
        return "–"
    parts = [f"{counts.passed:,}/{counts.total:,}"]
    if counts.agent_faults:
        parts.append(f"{counts.agent_faults:,} agent fault{'' if counts.agent_faults == 1 else 's'}")
    if counts.unjudged:
        parts.append(f"{counts.unjudged:,} unjudged")
    return f"{pass_rate(counts)} ({', '.join(parts)})"


def _difference(change: TagChange) -> str:
    if change.difference is None:
        return "–"
    lower, higher = sorted((change.base, change.new), key=lambda counts: counts.pass_rate)
    if change.difference and lower.best_pass_rate >= higher.pass_rate:  # The unjudged slots could account for it.
        return "cannot tell"
    return f"{change.difference:+.1f}" if change.difference else "0"
