"""Finds and drops other releases' read models, which exist during an upgrade."""

import asyncio
from contextlib import suppress

from jurat_domain.refusals import Unavailable
from jurat_views.database import Connection, Database
from jurat_views.position import NEXT, Position
from jurat_views.statements import SCHEMA, SQL


async def all_positions(connection: Connection) -> dict[str, Position]:
    """Map the schema of each set of read models to its position, the newest first."""
    positions = {}
    for name in [row["name"] async for row in SQL.schemas(connection)]:
        if row := await connection.fetchrow(f"select * from {name}.position"):
            positions[name] = Position(**{field: value for field, value in row.items() if field in Position._fields})
    return positions


async def other_releases(connection: Connection) -> dict[str, Position]:
    return {
        name: position for name, position in (await all_positions(connection)).items() if name not in (SCHEMA, NEXT)
    }


async def checkpoints(database: Database) -> list[Position]:
    async with database.connection() as connection:
        return list((await all_positions(connection)).values())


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
