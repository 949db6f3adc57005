"""Tracks the last event applied to the read models, and rebuilds them in a second schema."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from jurat_views.database import Connection, Database
from jurat_views.statements import SCHEMA, SQL, TABLES

NEXT = f"{SCHEMA}_next"
"""Rebuilt tables go in this schema, which is renamed to SCHEMA once it has caught up."""
_NEXT_FIRST = f"{NEXT}, {SCHEMA}"
LOCK_IDLE_SECONDS = 10
"""How long a writer's transaction may idle before Postgres ends it and frees the lock."""


class Position(NamedTuple):
    sequence: int
    event_id: str
    whole_at: int
    """The sequence at which a rebuild has caught up and the tables may be read."""
    recovery: str = ""

    @property
    def whole(self) -> bool:
        return self.sequence >= self.whole_at


@asynccontextmanager
async def writing(database: Database) -> AsyncIterator[Connection]:
    """Open a transaction on the tables being rebuilt, or else the current ones. A lock admits one writer at a time."""
    async with database.connection(_NEXT_FIRST) as connection:
        # Without the timeout, a frozen or vanished writer would keep the lock for hours.
        await connection.execute(f"set local idle_in_transaction_session_timeout = '{LOCK_IDLE_SECONDS}s'")
        await SQL.lock_schema(connection, schema=SCHEMA)
        yield connection


async def written_position(database: Database) -> Position | None:
    async with database.connection(_NEXT_FIRST) as connection:
        return await usable_position(connection)


async def read_position(connection: Connection) -> Position:
    (position,) = [Position(*row) async for row in SQL.get_position(connection)]
    return position


async def usable_position(connection: Connection) -> Position | None:
    return await read_position(connection) if await SQL.has_position(connection) else None


async def start_over(connection: Connection, whole_at: int, recovery: str = "") -> None:
    """Create empty tables, which replace the current ones when they reach the sequence `whole_at`."""
    await connection.execute(f"drop schema if exists {NEXT} cascade; create schema {NEXT}; {TABLES}")
    await SQL.start_position(connection, whole_at=whole_at, recovery=recovery)
    if not whole_at:
        await _promote(connection)


async def advance(connection: Connection, before: Position, sequence: int, event_id: str) -> None:
    after = Position(*await SQL.set_position(connection, sequence=sequence, event_id=event_id))
    if after.whole and not before.whole:
        await _promote(connection)


async def _promote(connection: Connection) -> None:
    await connection.execute(f"drop schema if exists {SCHEMA} cascade; alter schema {NEXT} rename to {SCHEMA}")
