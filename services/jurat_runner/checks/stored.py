"""Runs custom checks on a stored record: one that is rejudged, retried, imported or published."""

from jurat_bus import subjects
from jurat_bus.log import Log, now
from jurat_commands.plans import plan_of
from jurat_commands.stops import Stopped, Stops
from jurat_domain.checks.custom import CustomCheck
from jurat_domain.custom_checks import WorkspaceGone, checked_run
from jurat_domain.events import ChecksQueued, EvaluationJudged, RunCompleted
from jurat_domain.examining import undecided
from jurat_domain.masking import hides_text
from jurat_domain.plan import Plan
from jurat_domain.results import EvaluationResult, Opinion
from jurat_domain.secrets import MASK
from jurat_runner.attempt import Attempt, Ended, Shared
from jurat_runner.checks import Checker
from jurat_runner.environments.choosing import plan_container
from jurat_runner.new_attempt import new_attempt
from jurat_runner.processes import fresh_folder

_NEEDS_WORKSPACE = "The check needs the run's workspace, which is not kept. Run the agent again."
_IS_MASKED = f"A secret in the record is stored as {MASK}, and this check's result could depend on it."


class StoredRuns:
    def __init__(self, log: Log, shared: Shared, stops: Stops) -> None:
        self._log, self._shared, self._stops = log, shared, stops

    async def check(self, queued: ChecksQueued) -> None:
        plan = await plan_of(self._log, queued.execution)
        if (run := await self._log.last(subjects.run(queued.run_id, "ended"), RunCompleted)) is None:
            return
        slot = plan.slot(run.slot)
        attempt = new_attempt(self._shared, run.run_id, plan, slot)
        for position, evaluation in enumerate(slot.scenario.all_evaluations()):
            if not isinstance(evaluation.check, CustomCheck):
                continue
            if await self._log.has(subjects.run(run.run_id, f"judged.{position}")):
                continue
            opinion = await self._kept_by_retry(plan, run, position) or await self._examine(
                evaluation.check, attempt, plan, run
            )
            result = EvaluationResult(id=evaluation.id, **opinion.opinion())
            await self._log.append(EvaluationJudged(at=now(), run_id=run.run_id, position=position, result=result))

    async def _kept_by_retry(self, plan: Plan, run: RunCompleted, position: int) -> Opinion | None:
        if not (run.copied_from and plan.parent and plan.parent.kind == "retry"):
            return None
        judged = await self._log.last(subjects.run(run.copied_from, f"judged.{position}"), EvaluationJudged)
        return judged.result if judged and judged.result.outcome != "error" else None

    async def _examine(self, check: CustomCheck, attempt: Attempt, plan: Plan, run: RunCompleted) -> Opinion:
        """Run the check. If it cannot see what the agent left, use what the same check found then, if anything."""
        slot = plan.slot(run.slot)
        earlier = run.checked.get(plan.check_key(slot.scenario, check))
        if hides_text(run.record, run.masking):
            return earlier or undecided(_IS_MASKED)
        had_workspace = plan.has_workspace(slot)
        try:
            async with (
                self._stops.guard(self._log, run.execution),
                fresh_folder(self._shared.reaper) as attempt.scratch,
            ):
                attempt.folder.mkdir()
                if self._shared.settings.programs == "off":
                    attempt.container = await plan_container(self._log, attempt, plan, slot)
                seen = checked_run(
                    slot.scenario, run.record, run.spent, str(attempt.folder) if run.left_no_files else None
                )
                return await Checker(attempt, plan, seen, had_workspace and not run.left_no_files).opinion(check)
        except WorkspaceGone:
            return earlier or undecided(_NEEDS_WORKSPACE)
        except Ended as fault:
            return undecided(f"The check could not be made: {fault}")
        except Stopped as stop:
            return Opinion(
                outcome="error", cause="cancelled" if stop.cancelled else "judge_error", reasoning=f"Not judged: {stop}"
            )
