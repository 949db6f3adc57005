"""Judges one run, and appends a result for every evaluation, whatever goes wrong."""

import asyncio
from weakref import WeakValueDictionary

import structlog

from jurat_bus import subjects
from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Log, now
from jurat_commands.plans import plan_of
from jurat_commands.single_flight import SingleFlight
from jurat_commands.stops import Stopped, Stops, halt
from jurat_domain.checks.custom import CustomCheck
from jurat_domain.checks.spending import SpendingCheck
from jurat_domain.checks.tools import ToolNotCalled
from jurat_domain.evaluation import Evaluation
from jurat_domain.events import ChecksQueued, EvaluationJudged, ExecutionLaunched, JudgeReady, RunCompleted
from jurat_domain.examining import measure
from jurat_domain.judging.replies import Answer
from jurat_domain.plan import PROMPT_VERSION, Plan
from jurat_domain.results import EvaluationResult
from jurat_domain.usage import Usage
from jurat_judge.cached_results import cached_result
from jurat_judge.classifier import QuestionClassifier
from jurat_judge.daily_cost import DailyCost
from jurat_judge.evaluator import RunEvaluator, unjudged
from jurat_judge.preflight import preflight
from jurat_judge.voter import REMEMBERED_ANSWERS, Voter
from jurat_llm.call import FatalProviderError, ModelError, TooLong
from jurat_llm.models import Models
from jurat_llm.structured import StructuredClient

logger = structlog.get_logger()


class JudgeService:
    def __init__(self, log: Log, models: Models, stops: Stops) -> None:
        self._log, self._models, self._stops = log, models, stops
        self._classifier = QuestionClassifier(log)
        self._answers: SingleFlight[Answer] = SingleFlight(REMEMBERED_ANSWERS)
        self._semaphores: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()
        self._daily_costs: WeakValueDictionary[str, DailyCost] = WeakValueDictionary()

    async def check_models(self, launch: ExecutionLaunched) -> None:
        if launch.plan.judge is None:
            return
        try:
            for model in launch.plan.judge.voters:
                if launch.plan.max_cost and not await self._models.has_price(model):
                    raise FatalProviderError(f"max_cost needs the price of {model}: set JURAT_PRICES")
            await preflight(self._models, launch.plan.judge)
        except FatalProviderError as error:
            await halt(self._log, launch.execution, f"the judge cannot start: {error}")
        else:
            await self._log.append(JudgeReady(at=now(), execution=launch.execution))

    async def judge(self, run: RunCompleted) -> None:
        plan = await plan_of(self._log, run.execution)
        if plan.judge and plan.judge.prompt_version > PROMPT_VERSION:
            raise NewerEvent("the launch pins a newer prompt for the judge")
        scenario = plan.slot(run.slot).scenario
        evaluations = scenario.all_evaluations()
        question_count = sum(evaluation.check is None for evaluation in evaluations)
        evaluator = RunEvaluator(run.record, plan.experiment.context, question_count, self._classifier.topic)
        ask = self._ask_within_daily_cost if plan.published and not plan.parent else self._ask

        async def evaluate(position: int, evaluation: Evaluation) -> None:
            if isinstance(evaluation.check, CustomCheck):
                found = None if run.copied_from else run.checked.get(plan.check_key(scenario, evaluation.check))
                if found is None:
                    await self._log.append(ChecksQueued(at=now(), run_id=run.run_id))
                    return
                result = EvaluationResult(id=evaluation.id, **found.opinion())
            elif isinstance(evaluation.check, SpendingCheck):
                result = EvaluationResult(id=evaluation.id, **measure(evaluation.check, run.spent).opinion())
            elif evaluation.check:
                result = await evaluator.check(evaluation, evaluation.check, run.masking)
                if (
                    isinstance(evaluation.check, ToolNotCalled)
                    and result.outcome == "passed"
                    and _hides_calls(plan, run)
                ):
                    result = unjudged(
                        evaluation, "judge_error", "The A2A protocol does not report an agent's tool calls."
                    )
            elif await self._log.has(subjects.run(run.run_id, f"judged.{position}")):
                return
            else:
                cached = await cached_result(self._log, plan, run, evaluation)
                result = cached or await ask(evaluator, evaluation, plan, run.execution)
            await self._log.append(EvaluationJudged(at=now(), run_id=run.run_id, position=position, result=result))

        async with asyncio.TaskGroup() as group:
            for position, evaluation in enumerate(evaluations):
                group.create_task(evaluate(position, evaluation))

    async def _ask_within_daily_cost(
        self, evaluator: RunEvaluator, evaluation: Evaluation, plan: Plan, execution: str
    ) -> EvaluationResult:
        """Ask about a published run. All those of an experiment share its `concurrency` and its daily limit."""
        experiment = plan.experiment.id
        cost = self._daily_costs.setdefault(experiment, DailyCost(self._log, experiment))
        async with self._semaphores.setdefault(f"published {experiment}", asyncio.Semaphore(plan.concurrency)):
            if paused := await cost.why_paused():
                return unjudged(evaluation, "judge_error", f"Not judged: {paused}")
            result = await self._ask(evaluator, evaluation, plan, execution)
            await cost.add(result.usage)
        return result

    async def _ask(
        self, evaluator: RunEvaluator, evaluation: Evaluation, plan: Plan, execution: str
    ) -> EvaluationResult:
        if plan.judge is None:
            return unjudged(evaluation, "judge_error", "Not judged: give the experiment a judge, or set JURAT_JUDGE")
        clients = StructuredClient.panel(self._models, plan.judge, plan.patience)
        semaphore = self._semaphores.setdefault(execution, asyncio.Semaphore(plan.concurrency))
        try:
            async with self._stops.guard(self._log, execution):
                result = await evaluator.ask(evaluation, Voter.panel(clients, execution, self._answers, semaphore))
        except Stopped as stop:
            result = unjudged(evaluation, "cancelled" if stop.cancelled else "judge_error", f"Not judged: {stop}")
        except TooLong as error:
            result = unjudged(evaluation, "record_too_long", f"The record is too long for the judge: {error}")
        except ModelError as error:
            if isinstance(error, FatalProviderError):
                await halt(self._log, execution, f"the judge cannot go on: {error}")
            result = unjudged(evaluation, "judge_error", f"The judge failed: {error}")
        except Exception as error:
            logger.exception("judging broke")
            result = unjudged(evaluation, "judge_error", f"The judge failed: {type(error).__name__}")
        result.usage = sum((client.usage for client in clients), Usage())
        return result


def _hides_calls(plan: Plan, run: RunCompleted) -> bool:
    """Whether the record came over A2A. A run that was imported or published has a transcript of its own."""
    return plan.slot(run.slot).agent.definition.kind == "a2a" and run.seconds is not None
