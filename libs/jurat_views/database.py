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
MISSING_SCHEMA_ERRORS = (asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError, asyncpg.UndefinedFunctionError)
_REBUILD_ERRORS = (*MISSING_SCHEMA_ERRORS, asyncpg.DeadlockDetectedError, asyncpg.InvalidCachedStatementError)


class Database:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        try:
            async with self._pool.acquire() as connection:
                yield connection
        except _REBUILD_ERRORS:
            raise Unavailable("the read models are being built") from None
        except _OUTAGE_ERRORS as error:
            # If Postgres dies while the task is being cancelled, the connection error hides CancelledError. Restore it.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise Unavailable(f"Postgres does not answer: {error or type(error).__name__}") from None


async def _skip_reset(_connection: Any) -> None:
    """Do nothing. No caller changes session state, so a released connection needs no reset."""


@asynccontextmanager
async def open_database(url: str, connections: int) -> AsyncIterator[Database]:
    # force_custom_plan lets Postgres skip the optional filters that a query does not use.
    settings = {"search_path": SCHEMA, "plan_cache_mode": "force_custom_plan", "jit": "off"}
    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=connections,
        timeout=5,
        command_timeout=120,
        reset=_skip_reset,
        server_settings=settings,
    )
    try:
        yield Database(pool)
    finally:
        pool.terminate()
