"""Lets calls through to one provider: at the pace that it allows, and as single probes while it answers nobody."""

import asyncio
import random
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import inf
from time import monotonic, time

from jurat_domain.limits import MAX_SECONDS
from jurat_domain.waiting import Wait
from jurat_llm.pace import Pace

_LOOK_AGAIN = 0.2
_JITTER = 0.01
_LONGEST_PAUSE = 5
_SHORT_LIMIT = 1
"""Seconds. Until a provider has refused every call for so long, a Retry-After holds up only the call that got it."""


class Gate:
    def __init__(self) -> None:
        self.answered_at = 0.0
        self.trouble = ""
        self.wait: Wait | None = None
        """What callers wait for, until the provider answers again."""
        self._pace = Pace()
        self._waiting = 0
        self._strikes = 0
        self._unanswered_since = inf
        self._struck_at = 0.0
        self._opens_at = 0.0

    async def enter(self, since: float, patience: float, lose: Callable[[float], None], not_before: float) -> bool:
        """Wait for a turn. False once the provider has answered nobody for `patience` seconds."""
        while True:
            now = monotonic()
            if (self._strikes or now < not_before) and now - max(since, self.answered_at) > patience:
                return False
            if now >= (turn := max(self._opens_at, self._pace.next_at, not_before)):
                if self._probing:
                    self._opens_at = now + self._pause()
                self._pace.sent(now)
                return True
            # The pace lets one through at a time, so the more are waiting for it, the less often each looks.
            spread = self._waiting / 1000 if turn == self._pace.next_at else _JITTER
            wait = min(turn - now, _LOOK_AGAIN) + random.uniform(0, spread)
            lose(wait)
            self._waiting += 1
            try:
                await asyncio.sleep(wait)
            finally:
                self._waiting -= 1

    def answered(self) -> None:
        if self._probing:
            self._opens_at = 0
        self._strikes, self._unanswered_since, self.answered_at = 0, inf, monotonic()
        if self.answered_at >= self._opens_at:
            self.wait = None

    def refused(self, sent_at: float, limited: bool, trouble: str, retry_after: float) -> float:
        """Returns when this call may be sent again. Calls that were in flight together count as one refusal."""
        now, self.trouble = monotonic(), trouble
        since = self.wait.since if self.wait else datetime.now(UTC)
        self.wait = Wait(what="rate_limit" if limited else "outage", since=since, detail=trouble)
        self._unanswered_since = min(self._unanswered_since, now)
        paced = limited and retry_after > 0
        for_all = not paced or now - self._unanswered_since > _SHORT_LIMIT
        if sent_at >= self._struck_at:
            if paced:
                # A busy provider refuses some calls however slowly they come, so each caller may still try that often.
                self._pace.lower(now, least=(self._waiting + 1) / retry_after)
            self._struck_at = now
            if for_all:
                self._strikes += 1
                self._opens_at = now + self._pause()
        if for_all:
            self._opens_at = max(self._opens_at, now + retry_after)
        # In an outage other calls get the next probe, as this one may be the cause.
        return now + retry_after if limited else self._opens_at + _JITTER

    @property
    def _probing(self) -> bool:
        return self._strikes >= 2

    def _pause(self) -> float:
        return min(_LONGEST_PAUSE, 0.05 * 2.0 ** min(self._strikes, 10))


def seconds_in(retry_after: str) -> float:
    """The header holds seconds or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", retry_after):
        return min(float(retry_after), MAX_SECONDS)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(retry_after).timestamp() - time()
    return 0
