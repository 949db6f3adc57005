"""Makes the API refuse all requests while the log is damaged."""

import asyncio
from contextlib import suppress
from math import inf
from time import monotonic

from jurat_bus.erasing import count_old_deletions
from jurat_bus.integrity import recovery_of, require_whole
from jurat_bus.log import Log
from jurat_domain.refusals import Unavailable
from jurat_views.database import Database
from jurat_views.position import Position
from jurat_views.releases import checkpoints

TRUSTED_SECONDS = 2
_POSTGRES_SECONDS = 1


class IntegrityGuard:
    def __init__(self, log: Log, database: Database) -> None:
        self._log, self._database = log, database
        self._checked_at = -inf
        self._seen: list[Position] | None = None

    async def require_whole(self) -> None:
        """Raise Damaged, unless the log was found whole just now or a moment ago."""
        if monotonic() - self._checked_at < TRUSTED_SECONDS:
            return
        with suppress(Unavailable, TimeoutError):  # While Postgres is down, go by what it last said.
            async with asyncio.timeout(_POSTGRES_SECONDS):
                self._seen = await checkpoints(self._database)
        await require_whole(self._log, self._seen or [])
        await count_old_deletions(self._log)
        recovery = await recovery_of(self._log)
        if any(position.recovery != recovery for position in self._seen or []):
            raise Unavailable("the log was restored, and the read models wait for a projector to build them again")
        if self._seen is not None:
            self._checked_at = monotonic()
