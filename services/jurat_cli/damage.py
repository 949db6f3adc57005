"""Checks the log for damage, and gets past it, for `doctor`, `backup` and `restore`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from jurat_bus import integrity
from jurat_bus.settings import PostgresUrl, Settings
from jurat_bus.streams import create_streams
from jurat_bus.upkeep.backup import accept_lost_blobs
from jurat_cli.nats_connection import NatsConnection, chosen_home, connect_nats, read_settings
from jurat_cli.output import tell
from jurat_commands.deletions import finish_erasing
from jurat_domain.refusals import Conflict, Damaged, Unavailable
from jurat_stack import seal
from jurat_stack.notices import waiting_for
from jurat_stack.postgres import Postgres, postgres_programs
from jurat_views.database import open_database
from jurat_views.position import Position
from jurat_views.releases import checkpoints


class _Postgres(Settings):
    postgres_url: PostgresUrl | None = None


def postgres_url(nats: NatsConnection) -> str | None:
    if nats.home:
        return nats.home.postgres_url() if nats.stack else None
    url = read_settings(_Postgres).postgres_url
    return url.get_secret_value() if url else None


async def require_whole(nats: NatsConnection) -> None:
    """Check the log for gaps, and against the read models if they can be reached."""
    seen: list[Position] = []
    with suppress(Unavailable):
        async with _postgres(nats) as url:
            if url:
                async with open_database(url, connections=1) as database:
                    seen = await checkpoints(database)
    await integrity.require_whole(nats.log, seen)


@asynccontextmanager
async def _postgres(nats: NatsConnection) -> AsyncIterator[str | None]:
    """Yield the URL of the read models. Start those of a home if no stack runs."""
    home = nats.home
    if home is None or nats.stack or not home.postgres_made.exists():
        yield postgres_url(nats)
        return
    server = Postgres(home, await postgres_programs(), home.last_ports().postgres)
    try:
        with waiting_for(f"Postgres to start. Its log is in {home.logs}"):
            await server.open()
        yield home.postgres_url()
    finally:
        await server.stop()


async def accept_loss() -> None:
    if home := chosen_home():
        with home.owner_lock() as owned:
            if owned:
                seal.forget(home)
    async with connect_nats() as nats:
        await create_streams(nats.log, nats.log.settings)
        await accept_lost_blobs(nats.log)  # First, since NATS may find the rest of the damage only as it reads.
        await finish_erasing(nats.log)
        await integrity.accept_loss(nats.log)
    tell("The log is accepted as it is. The read models will be built again from what is left.")


async def set_aside_if_damaged() -> None:
    """Move a home's damaged storage out of the way of a restore."""
    if (home := chosen_home()) is None or home.restoring.exists():
        return
    try:
        async with connect_nats() as nats:
            await require_whole(nats)
    except Damaged:
        with home.owner_lock() as owned:
            if not owned:
                raise Conflict(f"a stack is running on {home.path}: stop it, and restore again") from None
            tell(f"The damaged log and its read models are kept in {seal.set_aside(home)}.")
