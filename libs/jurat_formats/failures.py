"""Why a run did not pass, in plain text."""

from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.text import shorten


def explain(execution: Execution, run: Run) -> list[str]:
    """At least one line, the main cause first."""
    lines = []
    for result in run.evaluation_results:
        if result.outcome != "passed":
            cause = (result.cause or result.outcome).replace("_", " ")
            score = "" if result.score is None else f", score {result.score:g}"
            lines.append(f"{result.id} ({cause}{score}): {shorten(result.reasoning)}")
            lines += [f"  {passage.type.replace('_', ' ')}: {passage.quote}" for passage in result.evidence]
            lines += [f"  not evidence: {shorten(quote)}" for quote in result.rejected_quotes]
    why = run.message or execution.reason or "the execution was stopped"
    return lines or [f"{(run.reason or 'cancelled').replace('_', ' ')}: {shorten(why)}"]
