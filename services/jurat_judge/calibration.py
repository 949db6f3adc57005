"""Measure a judge against labelled runs."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing

from jurat_commands.single_flight import SingleFlight
from jurat_domain.experiment import Judge
from jurat_domain.judging.calibration import Calibration, JudgedRow, LabelledRun, calibration_of
from jurat_domain.plan import PROMPT_VERSION
from jurat_domain.record import Record
from jurat_domain.refusals import Unavailable
from jurat_domain.results import About
from jurat_domain.usage import Usage
from jurat_judge.evaluator import RunEvaluator, classify, unjudged
from jurat_llm.call import FatalProviderError, ModelError, TooLong
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient


async def calibrate(
    rows: list[tuple[LabelledRun, Record]], judge: Judge, concurrency: int, patience: float, done: Callable[[], None]
) -> Calibration:
    classified: SingleFlight[About] = SingleFlight(len(rows))
    semaphore = asyncio.Semaphore(concurrency)

    async def classify_once(question: str, client: StructuredClient) -> About:
        return await classified.get(question, lambda: classify(question, client))

    async def judge_row(row: LabelledRun, record: Record) -> JudgedRow:
        evaluation = row.evaluation()
        clients = [StructuredClient(models, model, patience) for model in judge.voters]
        try:
            async with semaphore:
                result = await RunEvaluator(record, row.context, 1, classify_once).ask(evaluation, clients)
        except FatalProviderError as error:
            raise Unavailable(f"the judge cannot go on: {error}") from None
        except TooLong as error:
            result = unjudged(evaluation, "record_too_long", str(error))
        except ModelError as error:
            result = unjudged(evaluation, "judge_error", str(error))
        result.usage = sum((client.usage for client in clients), Usage())
        done()
        return JudgedRow(id=row.id or "", criterion=row.criterion, label=row.label, result=result)

    async with aclosing(Models()) as models:
        tasks = [asyncio.create_task(judge_row(*row)) for row in rows]
        try:
            return calibration_of(await asyncio.gather(*tasks), judge.voters, PROMPT_VERSION)
        finally:
            for task in tasks:
                task.cancel()
