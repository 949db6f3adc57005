"""How far into the log the read models reach."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from jurat_views.database import Connection, Database
from jurat_views.statements import LAYOUT, SCHEMA, SQL

TURN_SECONDS = 10
"""How long a writer may be silent before it loses its turn."""


class Position(NamedTuple):
    sequence: int
    event_id: str
    whole_at: int
    layout: str

    @property
    def whole(self) -> bool:
        return self.layout == LAYOUT and self.sequence >= self.whole_at


async def read_position(connection: Connection) -> Position:
    row = await connection.fetchrow(SQL["get_position"])
    assert row is not None
    return Position(*row)


@asynccontextmanager
async def writing(database: Database) -> AsyncIterator[Connection]:
    """One transaction. Writers take turns, so projectors need no leader."""
    async with database.connection() as connection, connection.transaction():
        # A writer that is frozen, or whose machine is gone, would keep its turn for hours.
        await connection.execute(
            f"set local idle_in_transaction_session_timeout = '{TURN_SECONDS}s'; {SQL['take_turn']}"
        )
        yield connection


async def usable_position(connection: Connection) -> Position | None:
    """None if there are no read models, or they were laid out by another release."""
    position = await read_position(connection) if await connection.fetchval(SQL["has_position"]) else None
    return position if position and position.layout == LAYOUT else None


async def start_over(connection: Connection, whole_at: int) -> None:
    await connection.execute(SQL["drop_all"])
    await connection.execute(SCHEMA)
    await connection.execute(SQL["start_position"], whole_at, LAYOUT)


async def advance(connection: Connection, sequence: int, event_id: str) -> None:
    await connection.execute(SQL["set_position"], sequence, event_id)
