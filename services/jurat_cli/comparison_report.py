"""Prints a comparison for a terminal."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from jurat_cli.output import printable
from jurat_cli.tables import Row, print_table, print_tag_table, say
from jurat_domain.agents.changes import FieldChange
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.flips import EvaluationFlip, Flip
from jurat_domain.comparing.pairs import AgentComparison
from jurat_domain.text import first_few, shorten
from jurat_formats import findings, tag_tables

MAX_LISTED = 20
MAX_DIFF_PIECES = 100
# The brackets show the change where there is no colour.
_DIFF_STYLES = {"same": ("{}", "dim"), "removed": ("[-{}-]", "red"), "added": ("{{+{}+}}", "green")}


def print_answer(comparison: Comparison) -> None:
    colour = "yellow" if comparison.cannot_tell else "green"
    if comparison.outcome == "regressed":
        colour = "red"
    Console().print(Text(printable(comparison.summary), f"bold {colour}"), soft_wrap=True)


def print_details(comparison: Comparison, evidence: Sequence[str]) -> None:
    if evidence:
        say("\n".join(["", *evidence]))
    for pair in comparison.agents:
        _print_flips(pair)
        print_tag_table(tag_tables.changes(pair), f"{pair.new.agent}@{pair.new.version} by tag")
        if pair.scenarios:
            _print_figures(pair)
    say("")
    for heading, names in findings.not_compared(comparison).items():
        _print_names(heading, names)
    if comparison.judge_changed:
        judges = (f"{j.model} (prompt {j.prompt_version})" for j in (comparison.base_judge, comparison.new_judge) if j)
        say(f"The judge changed, which may account for a difference: {' → '.join(judges)}", "yellow")
    if note := findings.confirming_note(comparison):
        say(f"{note} To see them: jurat executions list --confirms {comparison.new}", "dim")
    say(f"base {comparison.base}, new {comparison.new}", "dim")


def _print_flips(pair: AgentComparison) -> None:
    rows: list[Row] = [
        {
            "scenario": flip.scenario,
            "passed": _shares(flip),
            "evaluations": "\n".join(f"{each.id} {_shares(each)}" for each in flip.evaluations),
        }
        for flip in pair.flips[:MAX_LISTED]
    ]
    if rows:
        say("")
        print_table(rows)
    if len(pair.flips) > MAX_LISTED:
        say(f"and {len(pair.flips) - MAX_LISTED} more: see --json", "dim")


def _print_figures(pair: AgentComparison) -> None:
    scores = [{"judged score": pair.score.base}, {"judged score": pair.score.new}] if pair.score else [{}, {}]
    say("")
    print_table(
        [
            {
                "": role,
                "agent": f"{side.agent}@{side.version}",
                "pass rate %": side.pass_rate,
                **score,
                "unjudged": f"{side.unjudged}/{side.slots}",
                "median time": None if side.median_seconds is None else f"{side.median_seconds:.2f} s",
                "cost a run": "unknown" if side.mean_cost is None else f"${side.mean_cost:.4f}",
            }
            for role, side, score in zip(("base", "new"), (pair.base, pair.new), scores, strict=True)
        ]
    )
    say(f"\nPass rate: {findings.rate_change(pair)}")
    if pair.score:
        say(f"Judged score: {findings.score_change(pair.score)}")
    for change in pair.changes.definition:
        _print_change(change)
    _print_names("Source files", [f"{path} ({how})" for path, how in pair.changes.sources.items()])
    if not pair.changes.definition and not pair.changes.sources:
        say("The agent's definition and source files are the same.", "dim")


def _print_change(change: FieldChange) -> None:
    pieces = change.words()
    text = Text(printable(f"{change.field}: "))
    for kind, words in pieces[:MAX_DIFF_PIECES]:
        shape, style = _DIFF_STYLES[kind]
        text.append(shape.format(printable(shorten(words, 600))), style)
    if len(pieces) > MAX_DIFF_PIECES:
        text.append(" and more: see --json", "dim")
    Console().print(text)


def _shares(flip: Flip | EvaluationFlip) -> str:
    return f"{findings.share(flip.base)} → {findings.share(flip.new)}"


def _print_names(heading: str, names: Sequence[str]) -> None:
    if names:
        say(f"{heading}: {first_few(names, MAX_LISTED)}")
