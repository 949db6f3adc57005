"""Serves a Python function as an external agent."""

import asyncio
import inspect
import logging
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from math import inf

from jurat_client.publishing import Publishing
from jurat_client.transport import path_of, with_retries
from jurat_domain.exchange.inbox import OfferedRun
from jurat_domain.limits import MAX_CONCURRENCY
from jurat_domain.refusals import Refusal
from jurat_domain.text import shorten

logger = logging.getLogger("jurat")

_SHUTDOWN_SECONDS = 3


class NotTheAgentsFault(Exception):
    """Raise from a served function to leave the run unjudged. Other exceptions count against the agent."""


class Worker(Publishing):
    async def take(self, agent: str, wait: float = 0) -> OfferedRun | None:
        """Take the next queued run of an external agent. End it with `complete_run` or `fail_run`."""
        model: type[OfferedRun] = OfferedRun | None  # type: ignore[assignment]
        return await self._send("POST", path_of("agents", agent, "take"), model, {"wait": wait})

    async def serve(self, agent: str, function: Callable[[str], object], *, concurrency: int = 4) -> None:
        """Answer runs until cancelled. `function`, sync or async, takes a prompt and returns text or a transcript."""
        if not 1 <= concurrency <= MAX_CONCURRENCY:
            raise Refusal.at(["concurrency"], f"should be from 1 to {MAX_CONCURRENCY}")
        threads = ThreadPoolExecutor(concurrency)
        working: set[asyncio.Task[None]] = set()
        try:
            while True:
                if len(working) == concurrency:
                    await asyncio.wait(working, return_when=asyncio.FIRST_COMPLETED)
                elif offer := await with_retries(lambda: self._take_shielded(agent), inf):
                    working.add(asyncio.create_task(self._handle(offer, function, threads)))
                for task in [task for task in working if task.done()]:
                    working.remove(task)
                    task.result()
        finally:
            for task in working:
                task.cancel()
            await asyncio.gather(*working, return_exceptions=True)
            threads.shutdown(wait=False)

    async def _take_shielded(self, agent: str) -> OfferedRun | None:
        """Take a run. If cancelled meanwhile, abandon the run, or its timeout would count against the agent."""
        taking = asyncio.create_task(self.take(agent))
        try:
            return await asyncio.shield(taking)
        except asyncio.CancelledError:
            with suppress(Refusal, TimeoutError):
                if offer := await asyncio.wait_for(taking, _SHUTDOWN_SECONDS):
                    await self._abandon(offer)
            raise

    async def _abandon(self, offer: OfferedRun) -> None:
        with suppress(Refusal, TimeoutError):
            async with asyncio.timeout(_SHUTDOWN_SECONDS):
                await self.fail_run(offer.run_id, "the worker was stopped", fault="infrastructure")

    async def _handle(self, offer: OfferedRun, function: Callable[[str], object], threads: Executor) -> None:
        try:
            try:
                answer = await _call(offer, function, threads)
                await with_retries(lambda: self.complete_run(offer.run_id, answer), inf)
            except _Overdue:
                logger.warning("run %s was stopped at its deadline, %s", offer.run_id, offer.deadline)
            except Exception as error:
                logger.warning("run %s failed", offer.run_id, exc_info=True)
                fault = "infrastructure" if isinstance(error, NotTheAgentsFault) else "agent"
                message = shorten(f"{type(error).__name__}: {error}").encode(errors="replace").decode()
                await with_retries(lambda: self.fail_run(offer.run_id, message, fault=fault), inf)
        except Refusal as refusal:
            logger.warning("the ending of run %s was refused: %s", offer.run_id, refusal)
        except asyncio.CancelledError:
            await self._abandon(offer)
            raise


class _Overdue(Exception):
    """The run passed its deadline. The server ends such a run itself."""


async def _call(offer: OfferedRun, function: Callable[[str], object], threads: Executor) -> object:
    """Call the function. Stop only an async one at the deadline, since a thread cannot be cancelled."""
    prompt = f"{offer.context}\n\n{offer.prompt}" if offer.context else offer.prompt
    answer = await asyncio.get_running_loop().run_in_executor(threads, _start, function, prompt)
    if inspect.isawaitable(answer):
        limit = asyncio.timeout((offer.deadline - datetime.now(UTC)).total_seconds())
        try:
            async with limit:
                answer = await answer
        except TimeoutError:
            if limit.expired():
                raise _Overdue from None
            raise
    if answer is None:
        raise TypeError("the function returned None, and not text or a transcript")
    return answer


def _start(function: Callable[[str], object], prompt: str) -> object:
    try:
        return function(prompt)
    except (StopIteration, SystemExit) as error:  # A future rejects StopIteration; SystemExit stops the loop.
        raise RuntimeError(repr(error)) from error
