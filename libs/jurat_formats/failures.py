"""Explains in plain text why a run did not pass."""

from jurat_domain.execution import Execution
from jurat_domain.failures.patterns import both_ends, headline
from jurat_domain.results import EvaluationResult
from jurat_domain.run import Run
from jurat_domain.text import shorten
from jurat_formats.numbers import percent

_PREFIX_BY_CAUSE = {
    "unclear": "The judge found it unclear. ",
    "below_floor": "The score is below the floor. ",
    "low_confidence": "The judge said yes, with too little confidence. ",
    "no_evidence": "The judge said yes, but the record has no evidence of it. ",
    "empty_reply": "The agent's reply is empty. ",
}

FAULTS = {
    "failed": "The agent failed to finish",
    "time_limit": "The agent ran out of time",
    "budget_limit": "The agent went over its budget",
}


def why(result: EvaluationResult, length: int = 2000) -> str:
    score = "" if result.score is None else f" (score {percent(result.score)})"
    return f"{_PREFIX_BY_CAUSE.get(result.cause or '', '')}{shorten(result.reasoning, length)}{score}"


def explain(execution: Execution, run: Run) -> list[str]:
    lines = []
    for result in sorted(run.evaluation_results, key=lambda result: result.outcome == "error"):
        if result.outcome != "passed":
            lines.append(f"{result.id}: {why(result)}")
            lines += [f"  {passage.type.replace('_', ' ')}: {passage.quote}" for passage in result.evidence]
            lines += [f"  not evidence: {shorten(quote)}" for quote in result.rejected_quotes]
    message = run.message or execution.reason or "the execution was stopped"
    if lines:
        return lines
    summary = error_line(message)
    details = [f"  {both_ends(message, 2000)}"] if summary != message else []
    return [f"{(run.reason or 'cancelled').replace('_', ' ')}: {summary}", *details]


def error_line(message: str, length: int = 250) -> str:
    """Say in a line why a run did not complete. Of a traceback, that is its last line, which names the exception."""
    return both_ends(headline(message), length)
