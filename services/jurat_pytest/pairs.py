"""A test's subject, which is a scenario and an agent, and its result."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from jurat_cli.output import printable
from jurat_domain.base import Model
from jurat_domain.execution import Execution
from jurat_domain.run import Run
from jurat_domain.scoring import Counts, ExecutionVerdict, decide_execution
from jurat_formats.failures import explain
from jurat_formats.numbers import percent

_EXPLAINED_RUNS = 5


class Pair(NamedTuple):
    file: Path
    experiment: str
    scenario: str
    agent: str
    """The selector, as the experiment lists it."""


class PairResult(Model):
    pair: Pair
    verdict: ExecutionVerdict
    explanation: str = ""

    @classmethod
    def of(cls, pair: Pair, execution: Execution, runs: Sequence[Run]) -> Self:
        """Decide as for an execution of only these repetitions, which must reach the experiment's `passing_rate`."""
        counts = Counts(total=execution.repetitions)
        for run in runs:
            counts.count(run.verdict or "none", run.reason)
        verdict = decide_execution([counts.closed()], execution.passing_rate, cancelled=False)
        if verdict == "pass":
            return cls(pair=pair, verdict=verdict)

        lines = []
        if counts.total > 1:
            lines.append(f"{counts.passed} of {counts.total} runs passed, and {percent(execution.passing_rate)}% must")
        not_passed = [run for run in runs if run.verdict != "pass"]
        for run in not_passed[:_EXPLAINED_RUNS]:
            lines += [*explain(execution, run), f"The record: jurat runs events {run.run_id}"]
        explanation = printable("\n".join(lines))
        if verdict == "none":
            return cls.unjudged(pair, explanation)
        return cls(pair=pair, verdict=verdict, explanation=explanation)

    @classmethod
    def unjudged(cls, pair: Pair, cause: str) -> Self:
        return cls(pair=pair, verdict="none", explanation=f"No verdict: {cause}")
