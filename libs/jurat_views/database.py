"""Connects to Postgres, and reports an outage as Unavailable."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, Any

import asyncpg

from jurat_domain.refusals import Unavailable
from jurat_views.statements import SCHEMA

if TYPE_CHECKING:
    Connection = asyncpg.pool.PoolConnectionProxy[asyncpg.Record]
else:
    Connection = asyncpg.Connection

_OUTAGE_ERRORS = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresConnectionError,
    asyncpg.OperatorInterventionError,
    asyncpg.IdleInTransactionSessionTimeoutError,
    asyncpg.InsufficientResourcesError,
    asyncpg.InvalidAuthorizationSpecificationError,
    asyncpg.InvalidCatalogNameError,
)
_REBUILD_ERRORS = (
    asyncpg.UndefinedTableError,
    asyncpg.UndefinedColumnError,
    asyncpg.UndefinedFunctionError,
    asyncpg.DeadlockDetectedError,
    asyncpg.InvalidCachedStatementError,
)


class TablesMissing(Unavailable):
    pass


class Database:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @asynccontextmanager
    async def connection(self, schemas: str = SCHEMA) -> AsyncIterator[Connection]:
        """Open a transaction on the tables of `schemas`. Nothing outlives it, so PgBouncer may pool by transaction."""
        try:
            async with self._pool.acquire() as connection, connection.transaction():
                await connection.execute(f"set local search_path = {schemas}; set local jit = off")
                yield connection
        except _REBUILD_ERRORS:
            raise TablesMissing("the read models are being built") from None
        except _OUTAGE_ERRORS as error:
            # If Postgres dies while the task is being cancelled, the connection error hides CancelledError. Restore it.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise Unavailable(f"Postgres does not answer: {error or type(error).__name__}") from None


async def _skip_reset(_connection: Any) -> None:
    """Do nothing. No caller changes session state, so a released connection needs no reset."""


@asynccontextmanager
async def open_database(url: str, connections: int) -> AsyncIterator[Database]:
    # Without cached statements, each plan can also skip the optional filters that its query does not use.
    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=connections,
        timeout=5,
        command_timeout=120,
        reset=_skip_reset,
        statement_cache_size=0,
    )
    try:
        yield Database(pool)
    finally:
        pool.terminate()
