"""Paces all calls to one model: a pause after a refusal, and single probes while refusals go on."""

import asyncio
import random
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic

from jurat_domain.waiting import Wait

_LOOK_AGAIN = 0.2
_LONGEST_PAUSE = 5


class Gate:
    def __init__(self) -> None:
        self.answered_at = 0.0
        self.trouble = ""
        self.wait: Wait | None = None
        """What callers wait for, until the model answers again."""
        self._strikes = 0
        self._struck_at = 0.0
        self._opens_at = 0.0

    async def enter(self, since: float, patience: float, lose: Callable[[float], None]) -> bool:
        """Wait for a turn. False once the model has answered nobody for `patience` seconds."""
        while True:
            now = monotonic()
            if self._strikes and now - max(since, self.answered_at) > patience:
                return False
            if now >= self._opens_at:
                if self._probing:
                    self._opens_at = now + self._pause()
                return True
            wait = min(self._opens_at - now, _LOOK_AGAIN) + random.uniform(0, 0.01)
            lose(wait)
            await asyncio.sleep(wait)

    def answered(self) -> None:
        if self._probing:
            self._opens_at = 0
        self._strikes, self.answered_at = 0, monotonic()
        if self.answered_at >= self._opens_at:
            self.wait = None

    def refused(self, sent_at: float, limited: bool, trouble: str, retry_after: float | None) -> None:
        """Calls that were in flight together count as one strike."""
        now, self.trouble = monotonic(), trouble
        since = self.wait.since if self.wait else datetime.now(UTC)
        self.wait = Wait(what="rate_limit" if limited else "outage", since=since, detail=trouble)
        if sent_at >= self._struck_at:
            self._strikes, self._struck_at = self._strikes + 1, now
            self._opens_at = now + self._pause()
        if retry_after is not None:
            self._opens_at = max(self._opens_at, now + retry_after)

    @property
    def _probing(self) -> bool:
        return self._strikes >= 2

    def _pause(self) -> float:
        return min(_LONGEST_PAUSE, 0.05 * 2.0 ** min(self._strikes, 10))
