"""Says in sentences what a report of failures covers and leaves out. The command and the web page share them."""

from jurat_domain.failures.report import Failures
from jurat_formats.numbers import tokens_and_cost

GROUPED_BY = {
    "fault": "agent fault",
    "check": "exact check",
    "rule": "Jurat's rule",
    "model": "named by a model",
    "evaluation": "by evaluation",
    "rest": "the rest",
}


def notes_on(failures: Failures) -> list[str]:
    notes = []
    if failures.unjudged:
        causes = ", ".join(f"{cause.replace('_', ' ')} {count:,}" for cause, count in failures.unjudged.items())
        notes.append(f"Unjudged runs, which are in no kind: {failures.counts.unjudged:,} ({causes}).")
    if failures.waiting:
        notes.append(f"Runs that still wait for a verdict: {failures.waiting:,}.")
    if failures.unnamed:
        notes.append(f"Failures that no model has named, which are grouped by evaluation: {failures.unnamed:,}.")
    naming = failures.naming
    if naming and naming.problem:
        notes.append(f"Naming stopped: {naming.problem}.")
    if naming and naming.usage.tokens:
        notes.append(f"Failures sorted by {naming.model}: {naming.runs:,}. Used {tokens_and_cost(naming.usage)}.")
    elif failures.naming_usage.tokens:
        notes.append(f"Naming this experiment's failures has used {tokens_and_cost(failures.naming_usage)}.")
    return notes
