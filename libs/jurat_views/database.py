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
    """Keeps no state in a session if there is a pooler such as PgBouncer, which may swap it after any transaction."""

    def __init__(self, url: str, connections: int) -> None:
        self._is_pooled: bool | None = None
        self.pool = asyncpg.create_pool(
            url,
            min_size=0,
            max_size=connections,
            timeout=5,
            command_timeout=120,
            connect=self._connect,
            reset=_skip_reset,
        )

    async def _connect(self, *url: Any, **options: Any) -> Any:
        if self._is_pooled is None:
            probe = await asyncpg.connect(*url, statement_cache_size=0, **options)
            try:
                # A pooler announces a process id of its own.
                self._is_pooled = probe.get_server_pid() != await probe.fetchval("select pg_backend_pid()")
            finally:
                probe.terminate()
        if self._is_pooled:
            return await asyncpg.connect(*url, statement_cache_size=0, **options)
        # force_custom_plan lets Postgres skip the optional filters that a cached statement does not use.
        settings = {"search_path": SCHEMA, "plan_cache_mode": "force_custom_plan", "jit": "off"}
        return await asyncpg.connect(*url, server_settings=settings, **options)

    @asynccontextmanager
    async def connection(self, schemas: str = SCHEMA) -> AsyncIterator[Connection]:
        """Connect to the tables of `schemas`. For any but this release's own, the block is one transaction."""
        try:
            async with self.pool.acquire() as connection:
                if schemas == SCHEMA and not self._is_pooled:
                    yield connection
                    return
                async with connection.transaction():
                    await connection.execute(f"set local search_path = {schemas}; set local jit = off")
                    yield connection
        except _REBUILD_ERRORS:
            raise TablesMissing("the read models are being built") from None
        except _OUTAGE_ERRORS as error:
            # If Postgres dies while the task is being cancelled, the connection error hides CancelledError. Restore it.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise Unavailable(f"Postgres does not answer: {str(error) or type(error).__name__}") from None


async def _skip_reset(_connection: Any) -> None:
    """Do nothing. No caller changes session state, so a released connection needs no reset."""


@asynccontextmanager
async def open_database(url: str, connections: int) -> AsyncIterator[Database]:
    database = Database(url, connections)
    await database.pool
    try:
        yield database
    finally:
        database.pool.terminate()
