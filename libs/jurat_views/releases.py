"""Finds and drops other releases' read models, which exist during an upgrade."""

import asyncio
from contextlib import suppress

from jurat_domain.refusals import Unavailable
from jurat_views.database import Connection, Database
from jurat_views.position import NEXT, Position
from jurat_views.statements import SCHEMA, SQL


async def other_releases(connection: Connection) -> dict[str, Position]:
    names = [row["name"] async for row in SQL.schemas(connection) if row["name"] not in (SCHEMA, NEXT)]
    positions = {}
    for name in names:
        if row := await connection.fetchrow(f"select sequence, event_id, whole_at from {name}.position"):
            positions[name] = Position(*row)
    return positions


async def fallback_schema(connection: Connection) -> str | None:
    """Name the newest fully built schema of another release."""
    return next((name for name, position in (await other_releases(connection)).items() if position.whole), None)


async def drop(connection: Connection, schema: str) -> None:
    await connection.execute(f"drop schema if exists {schema} cascade")


async def require_upgraded(database: Database) -> None:
    """Raise Unavailable while only an earlier release's tables are built, so that the old replicas keep serving."""
    is_upgrading = False
    with suppress(Unavailable, TimeoutError):  # Do not report a Postgres outage as an upgrade.
        async with asyncio.timeout(1), database.connection() as connection:
            is_upgrading = not await SQL.has_position(connection) and await fallback_schema(connection) is not None
    if is_upgrading:
        raise Unavailable("the read models of this release are being built")
