"""Finds the rate of requests that a server allows."""

from collections import deque
from math import inf

_SLOWDOWN_FACTOR = 0.95
_RATE_DOUBLING_SECONDS = 2
_BURST_SECONDS = 0.1
"""After a lull, this many seconds' worth of requests may go out at once."""


class Pace:
    """The rate drops at a refusal, and grows quadratically after it."""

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
