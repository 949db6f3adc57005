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

_OUTAGES = (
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
MISSING = (asyncpg.UndefinedTableError, asyncpg.UndefinedColumnError, asyncpg.UndefinedFunctionError)
_REBUILDS = (*MISSING, asyncpg.DeadlockDetectedError, asyncpg.InvalidCachedStatementError)


class Database:
    def __init__(self, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._pool = pool

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[Connection]:
        try:
            async with self._pool.acquire() as connection:
                yield connection
        except _REBUILDS:
            raise Unavailable("the read models are being built") from None
        except _OUTAGES as error:
            # A transaction that is cancelled while the server dies raises this in the cancellation's place.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise Unavailable(f"Postgres does not answer: {error or type(error).__name__}") from None


async def _keep_session(_connection: Any) -> None:
    """Skip the pool's reset, since nothing here changes a session."""


@asynccontextmanager
async def open_database(url: str, connections: int) -> AsyncIterator[Database]:
    """Make a pool, which connects on first use."""
    # A plan that is made for the values at hand drops the filters that are not in use.
    settings = {"search_path": SCHEMA, "plan_cache_mode": "force_custom_plan", "jit": "off"}
    pool = await asyncpg.create_pool(
        url,
        min_size=0,
        max_size=connections,
        timeout=5,
        command_timeout=120,
        reset=_keep_session,
        server_settings=settings,
    )
    try:
        yield Database(pool)
    finally:
        pool.terminate()
