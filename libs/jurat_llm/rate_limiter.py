"""Paces and retries the requests to one server. During an outage it lets only single probes through."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from math import inf
from time import monotonic
from typing import TypeVar

from jurat_domain.waiting import Wait
from jurat_llm.call import RequestFailed
from jurat_llm.pace import Pace

T = TypeVar("T")
Probe = Callable[[], Awaitable[RequestFailed | None]]
"""Sends a trivial request, and returns its failure, or None if the server answered."""

_POLL_SECONDS = 0.2
_JITTER = 0.01
_MAX_BACKOFF = 5
_PAUSE_ALL_AFTER_SECONDS = 1
"""Once a provider has refused every call for this long, a Retry-After pauses all calls."""
_MAX_PAUSE_SECONDS = 120
"""The longest that one Retry-After holds up other calls, which may belong to other executions."""
_MAX_LONG_WAITS = 2
"""How often one request may time out, or be told to wait too long, while the server answers others."""


class RequestKeepsFailing(Exception):
    """One request keeps failing while the server answers others."""


class ServerDown(Exception):
    """The server has answered nobody for longer than the caller's patience."""


class RateLimiter:
    def __init__(self) -> None:
        self.wait: Wait | None = None
        self._answered_at = 0.0
        self._last_error = ""
        self._pace = Pace()
        self._waiting = 0
        self._failures = 0
        self._unanswered_since = inf
        self._failed_at = 0.0
        self._paused_until = 0.0
        self._in_flight = 0
        self._last_retry_after = 0.0
        self._last_refused_at = 0.0

    async def send(
        self,
        request: Callable[[], Awaitable[T]],
        patience: float,
        extend_deadline: Callable[[float], None],
        max_lone_failures: int,
        probe: Probe | None = None,
    ) -> T:
        """Retry `request` while it raises RequestFailed, and pass the seconds that this costs to `extend_deadline`.

        A failure is "lone" if the server answered other requests since this request last failed.
        `probe` sends such a request: after a repeated HTTP 500, a timeout, or a Retry-After too long to obey.
        """
        began = retry_at = monotonic()
        failed_at, lone_failures, long_waits = inf, 0, 0
        while await self._wait_for_turn(began, patience, extend_deadline, retry_at):
            sent_at = monotonic()
            try:
                result = await self._counted(request)
            except RequestFailed as failure:
                extend_deadline(monotonic() - sent_at)
                refusal: RequestFailed | None = failure
                if probe and (failure.timed_out or _is_too_long_to_obey(failure, patience)):
                    refusal = await self._refusal_of_everyone(sent_at, probe, patience)
                if refusal is None:
                    long_waits += 1
                    if long_waits == _MAX_LONG_WAITS:
                        raise RequestKeepsFailing(f"keeps failing on this request: {failure.message}") from None
                    continue
                retry_at = self._note_refusal(sent_at, refusal)
                if probe and refusal.status == 500 and self._answered_at < failed_at < sent_at:
                    await self._probe(probe)
                if refusal.status != 429 and self._answered_at > failed_at:
                    lone_failures += 1
                if lone_failures >= max_lone_failures:
                    raise RequestKeepsFailing(f"keeps failing on this request: {refusal.message}") from None
                failed_at = monotonic()
            else:
                self.answered()
                return result
        raise ServerDown(f"has not answered for {patience:g} seconds: {self._last_error}")

    async def _probe(self, probe: Probe) -> RequestFailed | None:
        failure = await probe()
        if failure is None:
            self.answered()
        return failure

    async def _refusal_of_everyone(self, since: float, probe: Probe, patience: float) -> RequestFailed | None:
        """Return how the server fails even a trivial request, or None if it has answered any `since`."""
        failure = await self._probe(probe) if self._answered_at < since else None
        if failure is None or self._answered_at >= since:
            return None
        if _is_too_long_to_obey(failure, patience):
            raise ServerDown(f"asks every request to wait {failure.retry_after:.0f} seconds: {failure.message}")
        return failure

    async def _counted(self, request: Callable[[], Awaitable[T]]) -> T:
        self._in_flight += 1
        try:
            return await request()
        finally:
            self._in_flight -= 1

    async def _wait_for_turn(
        self, since: float, patience: float, extend_deadline: Callable[[float], None], not_before: float
    ) -> bool:
        """Sleep until this call may be sent. Return False if the server answers nobody for `patience` seconds."""
        while True:
            now = monotonic()
            deadline = max(since, self._answered_at) + patience
            if (self._failures or now < not_before) and now > deadline and not self._owes_a_retry(deadline, patience):
                return False
            if now >= (turn := max(self._paused_until, self._pace.next_at, not_before)):
                if self._probing:
                    self._paused_until = now + self._backoff()
                self._pace.sent(now)
                return True
            # Paced callers go one at a time, so poll less often when many are waiting.
            spread = self._waiting / 1000 if turn == self._pace.next_at else _JITTER
            wait = min(turn - now, _POLL_SECONDS) + random.uniform(0, spread)
            extend_deadline(wait)
            self._waiting += 1
            try:
                await asyncio.sleep(wait)
            finally:
                self._waiting -= 1

    def _owes_a_retry(self, deadline: float, patience: float) -> bool:
        """Say whether to wait past the deadline for the retry that a Retry-After asked for, or for its outcome.

        Otherwise a delay as long as the patience, such as Azure's 60 seconds, would be waited out and never retried.
        """
        is_worth_waiting = 0 < self._last_retry_after <= 2 * patience
        return is_worth_waiting and (self._last_refused_at <= deadline or self._in_flight > 0)

    def answered(self) -> None:
        if self._probing:
            self._paused_until = 0
        self._failures = 0
        self._unanswered_since = inf
        self._answered_at = monotonic()
        if self._answered_at >= self._paused_until:
            self.wait = None

    def _note_refusal(self, sent_at: float, refusal: RequestFailed) -> float:
        """Slow down, and return the time to retry. Calls that were in flight together count as one refusal."""
        now, limited, retry_after = monotonic(), refusal.status == 429, refusal.retry_after
        self._last_error, self._last_retry_after, self._last_refused_at = refusal.message, retry_after, now
        since = self.wait.since if self.wait else datetime.now(UTC)
        self.wait = Wait(what="rate_limit" if limited else "outage", since=since, detail=refusal.message)
        self._unanswered_since = min(self._unanswered_since, now)
        paced = limited and retry_after > 0
        pauses_all = not paced or now - self._unanswered_since > _PAUSE_ALL_AFTER_SECONDS
        if sent_at >= self._failed_at:
            if paced:
                # Allow each caller one try per Retry-After: a busy provider refuses some calls at any rate.
                self._pace.lower(now, least=(self._waiting + 1) / retry_after)
            self._failed_at = now
            if pauses_all:
                self._failures += 1
                self._paused_until = now + self._backoff()
        if pauses_all:
            self._paused_until = max(self._paused_until, now + min(retry_after, _MAX_PAUSE_SECONDS))
        # In an outage, let other calls retry first, as this call may be causing the errors.
        return now + retry_after if limited else self._paused_until + _JITTER

    @property
    def _probing(self) -> bool:
        return self._failures >= 2

    def _backoff(self) -> float:
        return min(_MAX_BACKOFF, 0.05 * 2.0 ** min(self._failures, 10))


def _is_too_long_to_obey(refusal: RequestFailed, patience: float) -> bool:
    return refusal.retry_after > max(2 * patience, _MAX_PAUSE_SECONDS)
