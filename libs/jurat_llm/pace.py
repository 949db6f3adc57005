"""Finds the rate that a provider allows. Each refusal lowers it, and it rises ever faster while none comes."""

from collections import deque
from math import inf

_LOWER = 0.95
_DOUBLES_IN = 2
"""Seconds without a refusal."""
_CREDIT = 0.1
"""Seconds of unused rate that callers who come late may make up for."""


class Pace:
    def __init__(self) -> None:
        self.next_at = 0.0
        self._rate, self._lowered_at = 0.0, -inf
        self._last_second: deque[float] = deque()

    def sent(self, now: float) -> None:
        self.next_at = max(self.next_at, now - _CREDIT) + 1 / self._allowed(now)
        self._last_second.append(now)
        while self._last_second[0] < now - 1:
            self._last_second.popleft()

    def lower(self, now: float, least: float) -> None:
        reached = max(len(self._last_second), self._rate)
        self._rate, self._lowered_at = max(least, _LOWER * min(reached, self._allowed(now))), now

    def _allowed(self, now: float) -> float:
        return self._rate * (1 + ((now - self._lowered_at) / _DOUBLES_IN) ** 2) if self._rate else inf
