"""Puts off the reading of requests and replies until the program is likely to be waiting for its model."""

import asyncio
from collections import deque
from collections.abc import Callable

_DELAY_SECONDS = 0.02
"""By then the next request has usually gone out, so the reading costs the program no time."""


class Backlog:
    def __init__(self) -> None:
        self.failure: Exception | None = None
        """What a job raised. The record may then lack steps."""
        self._jobs: deque[Callable[[], None]] = deque()

    def add(self, job: Callable[[], None]) -> None:
        if not self._jobs:
            asyncio.get_running_loop().call_later(_DELAY_SECONDS, self.flush)
        self._jobs.append(job)

    def flush(self) -> None:
        """Run the jobs now, in the order in which they came."""
        while self._jobs:
            try:
                self._jobs.popleft()()
            except Exception as error:
                self.failure = error
