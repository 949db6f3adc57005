"""A comparison, as a person reads it."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from jurat_cli.options import NO_VERDICT
from jurat_cli.output import Row, printable
from jurat_cli.tables import print_table, say
from jurat_domain.agents.changes import FieldChange
from jurat_domain.comparing.comparison import AgentComparison, Comparison, Finding
from jurat_domain.comparing.flips import Share
from jurat_domain.text import first_few, shorten
from jurat_formats.findings import figures, left_out

SHOWN = 20
_COLOURS = {"regressed": "red", "improved": "green", "inconclusive": "yellow"}


def comparison_exit_code(comparison: Comparison) -> int:
    return 1 if comparison.outcome == "regressed" else NO_VERDICT if comparison.cannot_tell else 0


def print_comparison(comparison: Comparison) -> None:
    for pair in comparison.agents:
        _print_pair(pair)
        if len(comparison.agents) > 1:
            _print_finding(f"{pair.new.agent}@{pair.new.version}", pair)
    say("")
    for heading, names in left_out(comparison).items():
        _name(heading, names)
    if comparison.judge_changed:
        judges = (f"{j.model} (prompt {j.prompt_version})" for j in (comparison.base_judge, comparison.new_judge) if j)
        say(f"The judge changed, which may account for a difference: {' → '.join(judges)}", "yellow")
    _print_finding(comparison.experiment, comparison)
    say(f"base {comparison.base}, new {comparison.new}", "dim")


def _print_finding(title: str, finding: Finding) -> None:
    outcome = (finding.outcome, f"bold {_COLOURS[finding.outcome]}")
    Console().print(Text.assemble((printable(title), "bold"), "  ", outcome, "  ", figures(finding)))


def _print_pair(pair: AgentComparison) -> None:
    say("")
    if pair.flips:
        rows: list[Row] = [
            {
                "scenario": flip.scenario,
                "passed": _move(flip.base, flip.new),
                "evaluations": "\n".join(f"{e.id} {_move(e.base, e.new)}" for e in flip.evaluations),
            }
            for flip in pair.flips[:SHOWN]
        ]
        print_table(rows)
        say(f"and {len(pair.flips) - SHOWN} more: see --json\n" if len(pair.flips) > SHOWN else "", "dim")
    print_table(
        [
            {
                "": role,
                "agent": f"{side.agent}@{side.version}",
                "pass rate %": side.pass_rate,
                "unjudged": f"{side.unjudged}/{side.slots}",
                "median time": None if side.median_seconds is None else f"{side.median_seconds:.2f} s",
                "cost a run": "unknown" if side.mean_cost is None else f"${side.mean_cost:.4f}",
            }
            for role, side in (("base", pair.base), ("new", pair.new))
        ]
    )
    say("")
    for change in pair.changes.definition:
        _print_change(change)
    _name("Source files", [f"{path} ({how})" for path, how in pair.changes.sources.items()])
    if not pair.changes.definition and not pair.changes.sources:
        say("The agent's definition and source files are the same.", "dim")
    _name("Always passed, and now always fail", pair.broken, "bold red")
    _name("Always failed, and now always pass", pair.fixed, "green")


def _print_change(change: FieldChange) -> None:
    lines = [line for line in change.lines() if line[0] != " "]
    say(f"{change.field}:")
    for line in lines[:SHOWN]:
        say(f"  {line[0]} {shorten(line[1:], 600)}", "red" if line[0] == "-" else "green")
    if len(lines) > SHOWN:
        say(f"  and {len(lines) - SHOWN} more lines: see --json", "dim")


def _move(base: Share, new: Share) -> str:
    return f"{base.passed}/{base.runs} → {new.passed}/{new.runs}"


def _name(heading: str, names: Sequence[str], style: str = "") -> None:
    if names:
        say(f"{heading}: {first_few(names, SHOWN)}", style)
