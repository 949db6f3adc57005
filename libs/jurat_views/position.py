"""Tracks how far the read models reach in the log, and builds new ones beside the current."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from jurat_views.database import Connection, Database
from jurat_views.statements import SCHEMA, SQL, TABLES

NEXT = f"{SCHEMA}_next"
"""Tables are built in this schema, which takes the name SCHEMA once it has caught up."""
_WRITTEN = f"set local search_path = {NEXT}, {SCHEMA}"
TURN_SECONDS = 10
"""How long a writer may be silent before it loses the lock."""


class Position(NamedTuple):
    sequence: int
    event_id: str
    whole_at: int

    @property
    def whole(self) -> bool:
        return self.sequence >= self.whole_at


@asynccontextmanager
async def writing(database: Database) -> AsyncIterator[Connection]:
    """Open a transaction on the tables that are being built, or else on the current ones.

    The projectors of one release take turns, so they need no leader. Those of another release have their own tables.
    """
    async with database.connection() as connection, connection.transaction():
        # A writer that is frozen, or whose machine is gone, would keep the lock for hours.
        await connection.execute(f"{_WRITTEN}; set local idle_in_transaction_session_timeout = '{TURN_SECONDS}s'")
        await SQL.take_turn(connection, schema=SCHEMA)
        yield connection


async def written_position(database: Database) -> Position | None:
    """Give the position of the tables that the projector writes to, if there are any."""
    async with database.connection() as connection, connection.transaction():
        await connection.execute(_WRITTEN)
        return await usable_position(connection)


async def read_position(connection: Connection) -> Position:
    (position,) = [Position(*row) async for row in SQL.get_position(connection)]
    return position


async def usable_position(connection: Connection) -> Position | None:
    return await read_position(connection) if await SQL.has_position(connection) else None


async def start_over(connection: Connection, whole_at: int) -> None:
    """Create empty tables, which replace the current ones when they reach the sequence `whole_at`."""
    await connection.execute(f"drop schema if exists {NEXT} cascade; create schema {NEXT}; {TABLES}")
    await SQL.start_position(connection, whole_at=whole_at)
    if not whole_at:
        await _promote(connection)


async def advance(connection: Connection, before: Position, sequence: int, event_id: str) -> None:
    after = Position(*await SQL.set_position(connection, sequence=sequence, event_id=event_id))
    if after.whole and not before.whole:
        await _promote(connection)


async def _promote(connection: Connection) -> None:
    await connection.execute(f"drop schema if exists {SCHEMA} cascade; alter schema {NEXT} rename to {SCHEMA}")
