"""Drops the tables of a release whose projectors are gone."""

import asyncio
from contextlib import suppress
from time import monotonic

from jurat_domain.refusals import Unavailable
from jurat_views import releases
from jurat_views.database import Database
from jurat_views.position import usable_position


async def drop_abandoned(database: Database, patience: float) -> None:
    """Drop another release's schema once it has been behind ours, without advancing, for `patience` seconds."""
    behind_since: dict[tuple[str, int], float] = {}
    while True:
        await asyncio.sleep(max(0.5, patience / 10))
        with suppress(Unavailable):
            async with database.connection() as connection:
                own = await usable_position(connection)
                others = await releases.other_releases(connection)
                behind = [
                    (name, other.sequence) for name, other in others.items() if own and other.sequence < own.sequence
                ]
                behind_since = {state: behind_since.get(state, monotonic()) for state in behind}
                for (name, _), since in behind_since.items():
                    if monotonic() - since >= patience:
                        await releases.drop(connection, name)
