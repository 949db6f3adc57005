"""Paces and retries the requests to one server. During an outage it lets only single probes through."""

import asyncio
import random
import re
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import inf
from time import monotonic, time
from typing import TypeVar

from jurat_domain.limits import MAX_SECONDS
from jurat_domain.waiting import Wait
from jurat_llm.call import RequestFailed

T = TypeVar("T")

_POLL_SECONDS = 0.2
_JITTER = 0.01
_MAX_BACKOFF = 5
_SLOWDOWN_FACTOR = 0.95
_RATE_DOUBLING_SECONDS = 2
_BURST_SECONDS = 0.1
"""After a lull, this many seconds' worth of requests may go out at once."""
_PAUSE_ALL_AFTER_SECONDS = 1
"""Once a provider has refused every call for this long, a Retry-After pauses all calls."""


class RequestKeepsFailing(Exception):
    """One request keeps failing while the server answers others."""


class ServerDown(Exception):
    """The server has answered nobody for longer than the caller's patience."""


class _Pace:
    """Finds the allowed requests per second. The rate drops at a refusal, and grows quadratically after it."""

    def __init__(self) -> None:
        self.next_at = 0.0
        self._rate = 0.0
        self._lowered_at = -inf
        self._recent_sends: deque[float] = deque()

    def sent(self, now: float) -> None:
        self.next_at = max(self.next_at, now - _BURST_SECONDS) + 1 / self._allowed_rate(now)
        self._recent_sends.append(now)
        while self._recent_sends[0] < now - 1:
            self._recent_sends.popleft()

    def lower(self, now: float, least: float) -> None:
        reached = max(len(self._recent_sends), self._rate)
        self._rate = max(least, _SLOWDOWN_FACTOR * min(reached, self._allowed_rate(now)))
        self._lowered_at = now

    def _allowed_rate(self, now: float) -> float:
        return self._rate * (1 + ((now - self._lowered_at) / _RATE_DOUBLING_SECONDS) ** 2) if self._rate else inf


class RateLimiter:
    def __init__(self) -> None:
        self.wait: Wait | None = None
        self._answered_at = 0.0
        self._last_error = ""
        self._pace = _Pace()
        self._waiting = 0
        self._failures = 0
        self._unanswered_since = inf
        self._failed_at = 0.0
        self._paused_until = 0.0

    async def send(
        self,
        request: Callable[[], Awaitable[T]],
        patience: float,
        extend_deadline: Callable[[float], None],
        max_lone_failures: int,
        probe: Callable[[], Awaitable[None]] | None = None,
    ) -> T:
        """Retry `request` while it raises RequestFailed, and pass the seconds that this costs to `extend_deadline`.

        A failure is "lone" if the server answered other requests since this request last failed.
        After a repeated HTTP 500, `probe` sends such a request.
        """
        began = retry_at = monotonic()
        failed_at, lone_failures = inf, 0
        while await self._wait_for_turn(began, patience, extend_deadline, retry_at):
            sent_at = monotonic()
            try:
                result = await request()
            except RequestFailed as refusal:
                retry_at = self._note_refusal(sent_at, refusal)
                extend_deadline(monotonic() - sent_at)
                if probe and refusal.status == 500 and self._answered_at < failed_at < sent_at:
                    await probe()
                if refusal.status != 429 and self._answered_at > failed_at:
                    lone_failures += 1
                if lone_failures >= max_lone_failures:
                    raise RequestKeepsFailing(f"keeps failing on this request: {refusal.message}") from None
                failed_at = monotonic()
            else:
                self.answered()
                return result
        raise ServerDown(f"has not answered for {patience:g} seconds: {self._last_error}")

    async def _wait_for_turn(
        self, since: float, patience: float, extend_deadline: Callable[[float], None], not_before: float
    ) -> bool:
        """Sleep until this call may be sent. Return False if the server answers nobody for `patience` seconds."""
        while True:
            now = monotonic()
            if (self._failures or now < not_before) and now - max(since, self._answered_at) > patience:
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
        self._last_error = refusal.message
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
            self._paused_until = max(self._paused_until, now + retry_after)
        # In an outage, let other calls retry first, as this call may be causing the errors.
        return now + retry_after if limited else self._paused_until + _JITTER

    @property
    def _probing(self) -> bool:
        return self._failures >= 2

    def _backoff(self) -> float:
        return min(_MAX_BACKOFF, 0.05 * 2.0 ** min(self._failures, 10))


def parse_retry_after(headers: Mapping[str, str]) -> float:
    retry_after = headers.get("retry-after", "")
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return min(float(retry_after), MAX_SECONDS)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0
