"""Name the steps that Jurat adds to a record after the agent has ended, and their arguments."""

from jurat_domain.record import Step, ToolCall

DIFF = "diff"
AFTER = "after"

CHANGED = "files_changed_by_agent"
"""The changed files that the line names, or reads as tests."""
REPLACED = "agents_files_replaced_by_hidden_ones"
RESTORED = "run_again_without_agents_changes_to"


def is_after_line(step: Step) -> bool:
    return isinstance(step, ToolCall) and step.by_jurat and step.name == AFTER


def is_diff(step: Step) -> bool:
    return isinstance(step, ToolCall) and step.by_jurat and step.name == DIFF


def files_under(argument: str, step: Step) -> list[str]:
    """Read one of the lists of files above from an `after` line's call."""
    if not (isinstance(step, ToolCall) and step.by_jurat and isinstance(step.arguments, dict)):
        return []
    files = step.arguments.get(argument)
    return list(map(str, files)) if isinstance(files, list) else []
