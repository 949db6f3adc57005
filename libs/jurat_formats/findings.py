"""What a comparison found, in the words that a terminal and a pull request share."""

from jurat_domain.comparing.comparison import Comparison, Finding


def figures(finding: Finding) -> str:
    if finding.difference is None:
        return "no scenario is unchanged and judged on both sides"
    low, high = finding.interval
    doubt = "; too much is unjudged to tell" if finding.cannot_tell else ""
    return f"{finding.difference:+.1f} points (95% interval {low:+.1f} to {high:+.1f}){doubt}"


def left_out(comparison: Comparison) -> dict[str, list[str]]:
    """Names, by heading."""
    return {
        "Left out, as they changed": comparison.changed_scenarios,
        "Left out, as they were added": comparison.added_scenarios,
        "Left out, as they were removed": comparison.removed_scenarios,
        "Agents with none to compare with": comparison.unpaired_agents,
    }
