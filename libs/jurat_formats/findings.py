"""Describes what a comparison found, for the terminal, a pull request and the web app."""

from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.intervals import is_narrow
from jurat_domain.comparing.pairs import AgentComparison
from jurat_domain.comparing.scores import ScoreChange
from jurat_domain.comparing.suspects import Share, Suspect

MAX_EXPLAINED_SUSPECTS = 10


def shows_interval(pair: AgentComparison) -> bool:
    low, high = pair.interval
    return is_narrow(pair.interval) or not low <= 0 <= high


def rate_change(pair: AgentComparison) -> str:
    if pair.difference is None:
        return "no scenario is unchanged and judged on both sides"
    low, high = pair.interval
    if not shows_interval(pair):
        return f"{pair.difference:+.1f} points (too few runs to tell it from chance)"
    return f"{pair.difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f})"


def score_change(score: ScoreChange) -> str:
    margin = "95% interval {:+.1f} to {:+.1f}".format(*score.interval) if score.interval else "one scenario only"
    return f"{score.difference:+.1f} ({margin})"


def share(of: Share) -> str:
    return f"{of.passed}/{of.runs}"


def history(suspect: Suspect) -> str:
    parts = [f"passed {share(suspect.base)} before" if suspect.base else "no baseline"]
    parts.append(f"{share(suspect.new)} now" if suspect.new.runs else "not judged now")
    if suspect.confirming.runs:
        parts.append(f"{share(suspect.confirming)} when run again")
    return ", ".join(parts)


def suspects_to_explain(comparison: Comparison) -> list[Suspect]:
    return [suspect for suspect in comparison.suspects[:MAX_EXPLAINED_SUSPECTS] if suspect.status != "flaky"]


def confirming_note(comparison: Comparison) -> str | None:
    confirming = comparison.confirming
    if not confirming.executions:
        return None
    runs, cost = confirming.run_count, confirming.usage.cost
    note = f"{runs:,} confirming run{'' if runs == 1 else 's'}" + (f" for ${cost:.4f}" if cost else "")
    stopped = f" Confirming was {confirming.status}: {confirming.reason}." if confirming.reason else ""
    return f"{note}, counted in no pass rate.{stopped}"


def not_compared(comparison: Comparison) -> dict[str, list[str]]:
    return {
        "Changed, so without a baseline": comparison.changed_scenarios,
        "Not in the base": comparison.added_scenarios,
        "Removed": comparison.removed_scenarios,
        "Agents with none to compare with": comparison.unpaired_agents,
    }
