"""Summarises executions in Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from jurat_domain.agents.changes import FieldChange
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.pairs import AgentComparison, Side
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.tag_results import TagBreakdown
from jurat_domain.text import first_few, shorten
from jurat_formats import findings, tag_tables
from jurat_formats.failures import explain
from jurat_formats.numbers import percent

SHOWN = 10
MAX_DIFF_PIECES = 60
MAX_BYTES = 60_000
_CUT_NOTICE = "\nThe rest is left out for length.\n"


class Part(NamedTuple):
    execution: Execution
    comparison: Comparison | None
    suspects: list[tuple[Suspect, Run]]
    failures: list[Run]
    tags: TagBreakdown


def document(parts: list[Part], with_baseline: bool) -> bytes:
    """Write every headline before any details, since the end is cut off if the text is too long."""
    if not parts:
        return b"**Jurat:** nothing failed last time, so nothing was run.\n"
    parts = sorted(parts, key=_worst_first)
    first, *others = (_headline(part, with_baseline) for part in parts)
    lines = [f"**Jurat:** {first}", *(f"- {headline}" for headline in others)]
    lines += [line for part in parts for line in _details(part)]
    lines += [line for part in parts for line in _by_tag(part)]
    content = "\n".join([*lines, ""]).encode()
    if len(content) > MAX_BYTES:
        # Cut at a line end: GitHub would render the text of an unclosed code span as markup.
        content = content[: content.rindex(b"\n", 0, MAX_BYTES - len(_CUT_NOTICE)) + 1] + _CUT_NOTICE.encode()
    return content


def _worst_first(part: Part) -> tuple[bool, ...]:
    found = part.comparison
    regressed, cannot_tell = (found.outcome == "regressed", found.cannot_tell) if found else (False, False)
    return not regressed, not cannot_tell, part.execution.verdict == "pass"


def _code(text: str) -> str:
    """Wrap text in a one-line code span, so that GitHub adds no link, mention or markup."""
    text = "".join(c if c.isprintable() else "\ufffd" for c in shorten(" ".join(text.split()), 300))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _headline(part: Part, with_baseline: bool) -> str:
    execution, counts = part.execution, part.execution.counts
    verdict = "no verdict" if execution.verdict == "none" else execution.verdict
    tally = f"**{verdict}**, {counts.passed} of {counts.total} passed"
    if part.comparison:
        return f"{part.comparison.headline(_code)} Verdict: {tally}."
    return f"{_code(execution.experiment)}: {tally}" + ("; it is not in the baseline" if with_baseline else "")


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
        yield from ("", "Against the baseline:", "")
        for suspect, run in part.suspects:
            who = f"{_code(suspect.scenario)} by {_code(suspect.agent)}"
            yield f"- **{suspect.status.capitalize()}**: {who}, {findings.history(suspect)}"
            yield from (f"  - {_code(line)}" for line in explain(execution, run)[:4])
        yield from _comparison(part.comparison)
    explained = {run.run_id for _, run in part.suspects}
    failures = [run for run in part.failures if run.run_id not in explained]
    if failures:
        yield from ("", "Others that did not pass:" if explained else "Did not pass:", "")
    for run in failures:
        yield f"- {_code(run.scenario)} by {_code(run.agent)}, repetition {run.repetition}"
        yield from (f"  - {_code(line)}" for line in explain(execution, run)[:3])
    if (more := execution.counts.total - execution.counts.passed - len(explained) - len(failures)) > 0:
        yield from ("", f"{more} more did not pass.")


def _by_tag(part: Part) -> Iterator[str]:
    if not part.tags.tags:
        return
    yield from ("", f"### {_code(part.execution.experiment)} by tag")
    yield from _tag_table(tag_tables.results(part.execution, part.tags))
    for pair in part.comparison.agents if part.comparison else []:
        yield from ("", f"{_code(pair.new.agent)} against the baseline:")
        yield from _tag_table(tag_tables.changes(pair))


def _tag_table(table: tag_tables.TagTable) -> Iterator[str]:
    headings = [*table.headings, *map(_code, table.agents)]
    yield from ("", f"| Tag | {' | '.join(headings)} |", "|---|" + "--:|" * len(headings))
    for tag, cells in table.rows:
        # A bar ends a table's cell even within a code span.
        name = _code(tag).replace("|", "\\|") if tag else f"*{tag_tables.UNTAGGED}*"
        yield f"| {name} | {' | '.join(cells)} |"
    if table.more:
        yield from ("", f"And {table.more:,} more tags.")


def _comparison(comparison: Comparison) -> Iterator[str]:
    for pair in comparison.agents:
        yield f"- {_code(pair.new.agent)}: {findings.rate_change(pair)}"
        yield from (f"  {line}" for line in _pair(pair))
    for heading, names in findings.not_compared(comparison).items():
        yield from _names(heading, names)
    if comparison.judge_changed:
        yield "- The judge changed, which may account for a difference."
    if note := findings.confirming_note(comparison):
        yield f"- {_code(note)}"


def _pair(pair: AgentComparison) -> Iterator[str]:
    yield from _names("Pass less often", [flip.scenario for flip in pair.flips if -1 < flip.difference < 0])
    if score := pair.score:
        yield f"- Judged score: {percent(score.base)} → {percent(score.new)}, {findings.score_change(score)}"
    if pair.scenarios:
        yield f"- A run: {_time_and_cost(pair.base)} → {_time_and_cost(pair.new)}"
    yield from (f"- {_code(change.field)} changed: {_word_diff(change)}" for change in pair.changes.definition[:SHOWN])
    yield from _names("Source files that changed", list(pair.changes.sources))


def _word_diff(change: FieldChange) -> str:
    pieces = [piece for piece in change.words() if not piece.text.isspace()]
    marks = {"same": "", "removed": "~~", "added": "**"}
    shown = " ".join(f"{marks[kind]}{_code(text)}{marks[kind]}" for kind, text in pieces[:MAX_DIFF_PIECES])
    return shown + (" and more" if len(pieces) > MAX_DIFF_PIECES else "")


def _time_and_cost(side: Side) -> str:
    seconds = "time unknown" if side.median_seconds is None else f"{side.median_seconds:.2f} s"
    return f"{seconds}, " + ("cost unknown" if side.mean_cost is None else f"{side.mean_cost:.4f} USD")


def _names(heading: str, names: list[str]) -> Iterator[str]:
    if names:
        yield f"- {heading}: {first_few([_code(name) for name in names[:SHOWN]], SHOWN, len(names))}"
