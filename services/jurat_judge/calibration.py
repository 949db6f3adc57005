"""Putting labelled runs to the judge, with the code that judges real ones."""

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
    topics: SingleFlight[About] = SingleFlight(len(rows))
    turns = asyncio.Semaphore(concurrency)

    async def classify_once(question: str, asker: StructuredClient) -> About:
        return await topics.get(question, lambda: classify(question, asker))

    async def hear(row: LabelledRun, record: Record) -> JudgedRow:
        evaluation, askers = row.evaluation(), [StructuredClient(models, model, patience) for model in judge.voters]
        try:
            async with turns:
                result = await RunEvaluator(record, row.context, 1, classify_once).ask(evaluation, askers)
        except FatalProviderError as trouble:
            raise Unavailable(f"the judge cannot go on: {trouble}") from None
        except ModelError as error:
            result = unjudged(
                evaluation, "record_too_long" if isinstance(error, TooLong) else "judge_error", str(error)
            )
        result.usage = sum((asker.usage for asker in askers), Usage())
        done()
        return JudgedRow(id=row.id or "", criterion=row.criterion, label=row.label, result=result)

    async with aclosing(Models()) as models:
        hearings = [asyncio.create_task(hear(*row)) for row in rows]
        try:
            return calibration_of(await asyncio.gather(*hearings), judge.voters, PROMPT_VERSION)
        finally:
            for hearing in hearings:
                hearing.cancel()
