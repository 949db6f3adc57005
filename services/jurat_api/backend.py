"""Gives endpoints the log, the read models and the caller."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, Request
from fastapi.security import HTTPBearer
from pydantic import Field, SecretStr

from jurat_api.integrity import IntegrityGuard
from jurat_api.waits import Waits
from jurat_bus.envelope import NewerEvent
from jurat_bus.log import Log
from jurat_bus.settings import LaunchSettings, PostgresUrl
from jurat_bus.stream import fails_when_full
from jurat_commands import keys
from jurat_commands.inbox import Inbox
from jurat_domain.keys import Key, Role
from jurat_domain.last_results import PastExecution
from jurat_domain.plan import PinnedAgent
from jurat_domain.refusals import Unavailable
from jurat_domain.secrets import Secrets
from jurat_views.last_results import past_executions
from jurat_views.queries import Queries

T = TypeVar("T")

READ_OWN_WRITES = 2
CATCH_UP = 5
LOG_TIMEOUT = 30


class ApiSettings(LaunchSettings):
    postgres_url: PostgresUrl
    host: str = "127.0.0.1"
    port: int = 8420
    web: bool = True
    home: Path | None = None
    """Set by the embedded stack. The web app then says how a command reaches it."""
    admin_key: SecretStr | None = Field(None, min_length=16)
    """A key that is always valid and has the admin role, for creating the first keys."""


@asynccontextmanager
async def log_timeout() -> AsyncIterator[None]:
    """Raise Unavailable after LOG_TIMEOUT seconds, since log calls retry for ever."""
    token = fails_when_full.set(True)
    try:
        async with asyncio.timeout(LOG_TIMEOUT):
            yield
    except TimeoutError:
        raise Unavailable("the event log does not take requests: NATS is down or its storage is full") from None
    except NewerEvent as newer:
        raise Unavailable(f"a newer release wrote this ({newer}): ask again when the upgrade is done") from None
    finally:
        fails_when_full.reset(token)


@dataclass(frozen=True)
class Backend:
    """Reaches one project."""

    log: Log
    queries: Queries
    settings: ApiSettings
    secrets: Secrets
    inbox: Inbox
    waits: Waits
    integrity: IntegrityGuard

    def of(self, project: str) -> "Backend":
        return replace(self, log=self.log.of(project), queries=replace(self.queries, project=project))

    @property
    def operator_secret(self) -> str | None:
        return self.settings.admin_key.get_secret_value() if self.settings.admin_key else None

    async def call(self, operation: Awaitable[T]) -> T:
        """Await one operation on the log, within `log_timeout`."""
        async with log_timeout():
            return await operation

    async def authenticate(self, secret: str, role: Role = "viewer") -> Key:
        await self.call(self.integrity.require_whole())
        key = await self.call(keys.authenticate(self.log, secret, self.operator_secret))
        key.require(role, "send traces" if role == "tracer" else "do anything but send traces")
        return key

    async def write(self, command: Awaitable[T]) -> T:
        """Run a command, then wait briefly for the read models to show its events."""
        async with log_timeout():
            result = await command
            head = await self.log.head()
        with suppress(Unavailable):
            await self._read_models_reach(head, within=READ_OWN_WRITES)
        return result

    async def catch_up(self) -> None:
        """Wait until the read models reach the log's current end."""
        head = await self.call(self.log.head())
        if not await self._read_models_reach(head, within=CATCH_UP):
            raise Unavailable("the read models lag behind the log, so a newer verdict may be missing from them")

    async def history(self, experiment: str, agents: Sequence[PinnedAgent]) -> list[PastExecution]:
        """Read the agents' last results. Catch up first, or a new failure could be missed."""
        await self.catch_up()
        return await past_executions(self.queries, experiment, agents)

    async def _read_models_reach(self, sequence: int, within: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(within):
                while await self.queries.position() < sequence:
                    await asyncio.sleep(0.01)
                return True
        return False


async def _backend(request: Request) -> Backend:
    """Return the backend of the request's project, which is known once the caller is."""
    backend: Backend = getattr(request.state, "backend", request.app.state.backend)
    return backend


Jurat = Annotated[Backend, Depends(_backend)]


async def caller(request: Request, _for_openapi: Annotated[object, Depends(HTTPBearer(auto_error=False))]) -> Key:
    key: Key = request.state.key
    return key


Caller = Annotated[Key, Depends(caller)]
