"""Opens the gateway for an attempt, and completes the attempt's record with what it saw."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from itertools import pairwise

from aiohttp import web

from jurat_domain.agents import Agent
from jurat_domain.agents.coding import Coder
from jurat_domain.limits import MAX_BYTES
from jurat_domain.record import NOT_OBSERVED, Record, Said
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.gateway.faults import answer_fault, lasting_fault
from jurat_runner.gateway.merging import merged_turn
from jurat_runner.gateway.observing import observed_turns
from jurat_runner.gateway.server import DRAIN_SECONDS, Gateway


@asynccontextmanager
async def listening(attempt: Attempt) -> AsyncIterator[Gateway]:
    attempt.gateway = gateway = Gateway(attempt)
    loop = asyncio.get_running_loop()
    request_of = partial(web.BaseRequest, loop=loop, client_max_size=MAX_BYTES)
    server = web.Server(gateway.handle, request_factory=request_of, handler_cancellation=True, access_log=None)
    listener = await loop.create_server(server, "127.0.0.1", 0, backlog=1024)
    try:
        gateway.port = listener.sockets[0].getsockname()[1]
        yield gateway
    finally:
        listener.close()
        for connection in server.connections:
            connection.force_close()
        await gateway.close(patience=0)


@asynccontextmanager
async def observed_by(gateway: Gateway, agent: Agent, attempt: Attempt) -> AsyncIterator[None]:
    """Wrap the agent's work. On exit, end its key, complete its record, and let what the gateway saw decide."""
    ending: Exception | None = None
    patience = 0
    try:
        yield
        patience = DRAIN_SECONDS
    except (Ended, TimeoutError) as error:
        ending = error
    finally:
        await gateway.close(patience)
        printed = [attempt.record[start:end] for start, end in pairwise([*attempt.turn_starts, None])]
        await asyncio.to_thread(_complete_record, attempt, gateway, printed, isinstance(agent, Coder))
    if ending := _ending(gateway, printed, ending, attempt.seconds):
        raise ending
    attempt.check_budget()


def _complete_record(attempt: Attempt, gateway: Gateway, printed: list[Record], is_coder: bool) -> None:
    seen = gateway.seen
    attempt.is_observed = seen.has_steps
    if seen.usage.tokens or seen.has_steps:
        # A program that reports more tokens than passed the gateway has made calls elsewhere too.
        attempt.usage_is_partial = seen.usage_is_partial or attempt.usage.tokens > seen.usage.tokens
        attempt.usage = seen.usage
    if not printed:
        return
    observed = observed_turns(seen.events, printed, trusts_ids=is_coder)
    if not seen.has_steps:
        observed[-1].append(Said(type="other", text=NOT_OBSERVED))
    record: Record = []
    for steps, (prompt, *own) in zip(observed, printed, strict=True):
        record += [prompt, *merged_turn(steps, own, is_coder)]
    attempt.record = record


def _ending(gateway: Gateway, printed: list[Record], ending: Exception | None, seconds: float) -> Exception | None:
    """A program may hide a failed call behind a polite answer, or crash on it. Neither is the agent's failure."""
    if failure := gateway.seen.backlog.failure:
        return Ended("error", f"the gateway cannot read a model call: {failure!r}", final=True)
    if cause := gateway.stop or lasting_fault(gateway.seen.exchanges()):
        return cause
    if isinstance(ending, TimeoutError) and (silence := gateway.seen.stalled_seconds) > seconds / 2:
        return Ended("error", f"the provider sent nothing for {silence:.1f} s, which was most of the time limit")
    if isinstance(ending, Ended) and ending.status == "failed" and gateway.refused_last:
        return Ended("error", f"{gateway.refused_last}. Then {ending}", final=True)
    if ending:
        return ending
    for turn, steps in enumerate(printed):
        if fault := answer_fault(gateway.seen.exchanges(turn), steps):
            return Ended(fault.status, fault.message, final=True)
    return None
