"""Measure a judge against labelled runs."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from jurat_commands.single_flight import SingleFlight
from jurat_domain.experiment import Judge
from jurat_domain.judging.calibration import Calibration, JudgedRow, LabelledRun, calibration_of
from jurat_domain.judging.replies import Answer, Topic
from jurat_domain.plan import PROMPT_VERSION
from jurat_domain.record import Record
from jurat_domain.refusals import Unavailable
from jurat_domain.usage import Usage
from jurat_judge.evaluator import RunEvaluator, unjudged
from jurat_judge.voter import REMEMBERED_ANSWERS, Voter
from jurat_llm.call import FatalProviderError, ModelError, TooLong
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient


async def calibrate(
    rows: list[tuple[LabelledRun, Record]], judge: Judge, concurrency: int, patience: float, done: Callable[[], None]
) -> Calibration:
    """Judge the rows. If the judge cannot go on, report on those that are finished."""
    topics: SingleFlight[Topic] = SingleFlight(len(rows))
    answers: SingleFlight[Answer] = SingleFlight(REMEMBERED_ANSWERS)
    open_rows, calls = asyncio.Semaphore(concurrency), asyncio.Semaphore(concurrency)
    judged: dict[int, JudgedRow] = {}

    async def classify_once(question: str, voter: Voter) -> Topic:
        return await topics.get(question, lambda: voter.classify(question))

    async def judge_row(position: int, row: LabelledRun, record: Record) -> None:
        evaluation = row.evaluation()
        clients = StructuredClient.panel(models, judge, patience)
        try:
            async with open_rows:
                evaluator = RunEvaluator(record, row.context, 1, classify_once)
                result = await evaluator.ask(evaluation, Voter.panel(clients, "", answers, calls))
        except FatalProviderError:
            raise
        except TooLong as error:
            result = unjudged(evaluation, "record_too_long", str(error))
        except ModelError as error:
            result = unjudged(evaluation, "judge_error", str(error))
        result.usage = sum((client.usage for client in clients), Usage())
        judged[position] = JudgedRow(id=row.id or "", criterion=row.criterion, label=row.label, result=result)
        done()

    stopped = None
    try:
        async with aclosing(Models()) as models, asyncio.TaskGroup() as group:
            for position, row in enumerate(rows):
                group.create_task(judge_row(position, *row))
    except* FatalProviderError as errors:
        stopped = f"the judge cannot go on: {errors.exceptions[0]}"
    if stopped and not judged:
        raise Unavailable(stopped)
    finished = [judged[position] for position in sorted(judged)]
    return calibration_of(finished, judge.voters, PROMPT_VERSION).model_copy(update={"stopped": stopped})
