"""Runs a queued run, retries it after errors, and appends exactly one ending."""

import asyncio
from contextlib import suppress
from time import monotonic

import structlog

from jurat_bus import subjects
from jurat_bus.deliveries import RetryLater
from jurat_bus.log import Log, now
from jurat_commands.masking import mask_ending
from jurat_commands.plans import plan_of
from jurat_commands.stops import Stopped, Stops, halt
from jurat_domain.attempts import Attempts
from jurat_domain.changes.steps import is_after_line
from jurat_domain.denials import denial_message, fails_regardless
from jurat_domain.events import RunCompleted, RunFailed, RunInterrupted, RunQueued, RunStarted
from jurat_domain.failures.patterns import both_ends
from jurat_domain.plan import Plan, Slot
from jurat_domain.record import has_empty_reply
from jurat_domain.replies import EMPTY_REPLY
from jurat_domain.scenario import NO_USAGE
from jurat_domain.secrets import MissingSecret, Secrets
from jurat_domain.text import shorten
from jurat_runner.attempt import Attempt, Ended, Shared
from jurat_runner.drivers import driver_of
from jurat_runner.environments.choosing import plan_container
from jurat_runner.gateway.optional import gateway_for, observing
from jurat_runner.new_attempt import new_attempt
from jurat_runner.pinned_sources import unchanged_sources
from jurat_runner.run_secrets import secrets_of_run
from jurat_runner.workspace import workspace
from jurat_stack import disk
from jurat_telemetry import traces

logger = structlog.get_logger()


class Runner:
    def __init__(self, log: Log, shared: Shared, stops: Stops) -> None:
        self._log, self._shared, self._stops = log, shared, stops

    async def run(self, queued: RunQueued, redelivered: bool) -> None:
        run, plan = queued.run_id, await plan_of(self._log, queued.execution)
        slot = plan.slot(queued.slot)
        if redelivered and await self._log.has(subjects.run(run, "ended")):
            return None
        attempts = await self._count_attempts(run) if redelivered else Attempts()
        while True:
            attempt = new_attempt(self._shared, run, plan, slot)
            if not attempts.may_start:
                lost = Ended("error", f"{attempts.lost} runners died while they held this run")
                return await self._end(attempt, lost, plan, slot)
            attempts.started += 1
            if not await self._log.append(RunStarted(at=now(), run_id=run, attempt=attempts.started)):
                if await self._log.has(subjects.run(run, "ended")):
                    return None
                raise RetryLater(self._log.ack_wait)
            try:
                with traces.span("agent") as note:
                    note({"jurat.agent": slot.agent.id, "jurat.attempt": attempts.started})
                    ended = await self._run_agent(queued.execution, plan, slot, attempt)
                    note({"jurat.status": ended.status if ended else "completed"})
            except asyncio.CancelledError:
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await self._interrupt(attempt, attempts.started, None)
                raise
            if self._shared.settings.home and disk.is_low(self._shared.settings.home):
                # The full disk may have spoiled this attempt, and the stack is about to pause.
                await self._interrupt(attempt, attempts.started, None)
                raise RetryLater(1)
            if ended and ended.halts:
                reason = _masked(f"the agent {slot.agent.id} cannot run: {ended}", attempt.shared.secrets)
                await halt(self._log, queued.execution, reason)
            if attempt.broken_check:
                await halt(self._log, queued.execution, _masked(attempt.broken_check, attempt.shared.secrets))
            if not (ended and ended.worth_retrying and attempts.may_retry_error):
                return await self._end(attempt, ended, plan, slot)
            await self._interrupt(attempt, attempts.started, ended)
            attempts.errors += 1
            await asyncio.sleep(0.25 * attempts.errors**2)

    async def _run_agent(self, execution: str, plan: Plan, slot: Slot, attempt: Attempt) -> Ended | None:
        """Run the agent once. Return None if it completed."""
        agent, limit = slot.agent, slot.scenario.time_limit
        try:
            async with self._stops.guard(self._log, execution), unchanged_sources(attempt, agent):
                drive = await driver_of(agent.definition)
                async with gateway_for(agent.definition, attempt) as definition:
                    attempt.container = await plan_container(self._log, attempt, plan, slot)
                    async with (
                        workspace(attempt, plan, slot),
                        observing(definition, attempt),
                        asyncio.timeout(limit) as attempt.deadline,
                    ):
                        began = monotonic()
                        try:
                            await drive(definition, attempt)
                        finally:
                            attempt.seconds += monotonic() - began
        except Ended as ended:
            return ended
        except Stopped as stop:
            return Ended("cancelled", str(stop))
        except MissingSecret as missing:
            return Ended("error", str(missing), halts=True)
        except Exception as error:
            if isinstance(error, TimeoutError) and attempt.deadline.expired():
                return Ended("time_limit", f"no end within the time limit of {limit:g} seconds")
            logger.exception("a driver broke")
            return Ended("error", f"Jurat could not run the agent: {error!r}")
        if attempt.denied and not await asyncio.to_thread(fails_regardless, slot.scenario, attempt.record):
            calls = [shorten(attempt.shared.secrets.mask(call), 80) for call in attempt.denied]
            return Ended("error", denial_message(calls), final=True)
        # A silent agent can still be judged by its workspace, through `after` commands or custom checks.
        files_are_checked = any(map(is_after_line, attempt.record)) or (attempt.checked and plan.has_workspace(slot))
        if has_empty_reply(attempt.record) and not files_are_checked:
            return Ended("failed", EMPTY_REPLY)
        if attempt.budget and (attempt.usage_is_partial or attempt.budget.is_unconfirmed(attempt.usage)):
            return Ended("error", NO_USAGE, final=True)
        return None

    async def _count_attempts(self, run: str) -> Attempts:
        attempts = Attempts()
        while await self._log.has(subjects.run(run, f"started.{attempts.started + 1}")):
            attempts.started += 1
            interrupted = await self._log.last(subjects.run(run, f"interrupted.{attempts.started}"), RunInterrupted)
            if interrupted is None:
                if not await self._began_before_full_disk(run, attempts.started):
                    attempts.lost += 1
            elif interrupted.cause == "error":
                attempts.errors += 1
        return attempts

    async def _began_before_full_disk(self, run: str, number: int) -> bool:
        """Say whether a full disk may have kept this attempt's interruption out of the log."""
        if not (until := self._shared.settings.disk_full_until):
            return False
        started = await self._log.last(subjects.run(run, f"started.{number}"), RunStarted)
        return started is not None and started.at < until

    async def _interrupt(self, attempt: Attempt, number: int, error: Ended | None) -> None:
        logger.info("the run will be tried again", attempt=number, cause="error" if error else "shutdown")
        await self._log.append(
            RunInterrupted(
                at=now(),
                run_id=attempt.run_id,
                attempt=number,
                cause="error" if error else "shutdown",
                message=_masked(error or "the runner was shut down", attempt.shared.secrets),
                usage=attempt.usage,
                user_usage=attempt.user_usage,
            )
        )

    async def _end(self, attempt: Attempt, ended: Ended | None, plan: Plan, slot: Slot) -> None:
        # Read the secrets again, as an env file may have been edited during the attempt.
        secrets = secrets_of_run(self._shared.secrets, plan, slot)
        ending = RunCompleted(
            at=now(),
            run_id=attempt.run_id,
            record=attempt.record,
            usage=attempt.usage,
            user_usage=attempt.user_usage,
            seconds=attempt.spent.seconds,
            usage_is_whole=attempt.spent.usage_is_whole,
            checked=attempt.checked,
            observed=attempt.is_observed,
            left_no_files=attempt.left_no_files,
        )
        failure = RunFailed(**vars(ending), status=ended.status, message=str(ended)) if ended else None
        await self._log.append(await mask_ending(failure or ending, secrets, slot.scenario))


def _masked(message: object, secrets: Secrets) -> str:
    return both_ends(secrets.mask(str(message)), 2000)
