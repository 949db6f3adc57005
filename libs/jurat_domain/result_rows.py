"""An execution's results as flat rows, for a spreadsheet or a data frame."""

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.record import Record, final_message
from jurat_domain.results import ErrorCause, EvaluationResult, FailureCause, ResultOutcome
from jurat_domain.run import Run, RunStatus
from jurat_domain.scenario import Scenario
from jurat_domain.scoring import Reason, RunVerdict


class ResultRow(Model):
    """One evaluation result with its run, or a run that has no result."""

    # These are the columns of the CSV export, which people read by position. Add a new one at the end.
    run_id: str
    scenario: str
    agent: str
    agent_version: int
    repetition: int
    status: RunStatus
    verdict: RunVerdict | None = Field(description="The run's. Null until it is decided.")
    reason: Reason | None
    score: float | None = Field(description="The run's.")
    message: str | None = Field(description="Why the run did not complete.")
    seconds: float | None
    agent_cost: float | None = Field(description="In US dollars, for the whole run. Null if unknown.")
    judge_cost: float | None = Field(description="In US dollars, for the whole run. Null if unknown.")
    evaluation: str | None = None
    outcome: ResultOutcome | None = None
    cause: FailureCause | ErrorCause | None = None
    split: bool | None = None
    evaluation_score: float | None = None
    confidence: float | None = None
    reasoning: str | None = None
    evidence: str | None = Field(None, description="The verified quotes, one a line.")
    prompt: str | None = Field(description="The user's first message.")
    answer: str | None = Field(description="The agent's final message.")
    tags: str = Field(description="The scenario's, joined by a comma and a space.")
    agent_tokens: int | None = Field(description="Null if the agent reported none.")
    experiment: str
    execution: str


def result_rows(run: Run, scenario: Scenario, record: Record) -> list[ResultRow]:
    """Make a row for each of the run's results, or a single row if it has none."""
    answer = final_message(record)
    row = ResultRow(
        run_id=run.run_id,
        scenario=run.scenario,
        agent=run.agent,
        agent_version=run.agent_version,
        repetition=run.repetition,
        status=run.status,
        verdict=run.verdict,
        reason=run.reason,
        score=run.score,
        message=run.message,
        seconds=run.seconds,
        agent_cost=run.agent_usage.cost,
        judge_cost=run.judge_usage.cost,
        # An imported or published run may bring its own prompt.
        prompt=next((step.text for step in record if step.type == "user"), scenario.prompt),
        answer=answer[1] if answer else None,
        tags=", ".join(run.tags),
        agent_tokens=run.agent_usage.tokens or None,
        experiment=run.experiment,
        execution=run.execution,
    )
    return [_with_result(row, result) for result in run.evaluation_results] or [row]


def _with_result(row: ResultRow, result: EvaluationResult) -> ResultRow:
    cells = {
        "evaluation": result.id,
        "outcome": result.outcome,
        "cause": result.cause,
        "split": result.split,
        "evaluation_score": result.score,
        "confidence": result.confidence,
        "reasoning": result.reasoning,
        "evidence": "\n".join(passage.quote for passage in result.evidence),
    }
    return row.model_copy(update=cells)
