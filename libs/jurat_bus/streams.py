"""Creates Jurat's streams, in sizes that the server and the account allow."""

from contextlib import suppress
from typing import Any

from nats.js.api import DiscardPolicy, RePublish, RetentionPolicy, StorageType, SubjectTransform
from nats.js.errors import APIError

from jurat_bus import subjects
from jurat_bus.log import SESSION_DAYS, Log
from jurat_bus.settings import BusSettings
from jurat_bus.stream import Stream
from jurat_domain.refusals import Refusal

_NAME_IN_USE = 10058
_NEEDS_MAX_BYTES = 10113
_TOO_LARGE = (10002, 10023, 10047, 10122)
_INBOX_BYTES = 1 << 30
_SMALLEST_BYTES = 4 << 20
_ASSUMED_STORAGE = 10 << 30
"""Shared out among the streams if the account requires sizes, but has no limit of its own."""
_PERCENT_OF_STORAGE = {"events": 45, "blobs": 40, "inbox": 10, "sessions": 1}


async def create_streams(log: Log, settings: BusSettings) -> None:
    """Create the streams that are missing. Never update one, so that an operator's changes stay."""
    appends = f"{subjects.APPEND}.>"
    await _create(
        log.stream,
        "events",
        settings,
        subjects=[appends],
        subject_transform=SubjectTransform(appends, subjects.ALL),
        republish=RePublish(subjects.ALL, subjects.ALL),
        allow_atomic=True,
    )
    await _create(log.blobs.stream, "blobs", settings, subjects=[f"{subjects.BLOBS}.>"])
    await _create(log.sessions, "sessions", settings, subjects=[f"{subjects.SESSIONS}.*"], max_age=SESSION_DAYS * 86400)
    # Keep duplicate_window short, or NATS would drop a message that reuses another sender's Nats-Msg-Id.
    inbox = {"retention": RetentionPolicy.WORK_QUEUE, "duplicate_window": 0.1}
    await _create(log.inbox, "inbox", settings, subjects=[f"{subjects.INBOX}.>"], **inbox)


async def _create(stream: Stream, purpose: str, settings: BusSettings, **config: Any) -> None:
    """Create a stream of the size that the settings give. Without one, halve a default size until it fits."""
    if await stream.info():
        return
    # DiscardPolicy.NEW makes a full stream refuse new messages instead of dropping old ones.
    config |= {"storage": StorageType.FILE, "discard": DiscardPolicy.NEW, "num_replicas": settings.nats_replicas}
    chosen: int | None = getattr(settings, f"nats_{purpose}_bytes")
    size = chosen or (_INBOX_BYTES if purpose == "inbox" else -1)
    while refusal := await stream.call(lambda: _try_to_create(stream, config | {"max_bytes": size})):  # noqa: B023
        if refusal.err_code == _NEEDS_MAX_BYTES:
            size = await _storage(stream, settings.nats_replicas) * _PERCENT_OF_STORAGE[purpose] // 100
        elif size > _SMALLEST_BYTES and not chosen:
            size //= 2
        else:
            advice = f"give NATS more storage, or set a smaller JURAT_NATS_{purpose.upper()}_BYTES"
            raise Refusal(f"NATS has no room for the stream {stream.name} ({refusal.description}): {advice}")


async def _try_to_create(stream: Stream, config: dict[str, Any]) -> APIError | None:
    """Return the server's error if it refuses the stream's size."""
    try:
        await stream.js.add_stream(name=stream.name, **config)
    except APIError as error:
        if error.err_code in (_NEEDS_MAX_BYTES, *_TOO_LARGE):
            return error
        if error.err_code != _NAME_IN_USE:
            raise
    return None


async def _storage(stream: Stream, replicas: int) -> int:
    """Return the account's limit on storage, for one replica."""
    account = await stream.api("INFO", {})
    assert account
    with suppress(KeyError):
        account = account["tiers"][f"R{replicas}"]
    limit: int = account["limits"]["max_storage"]
    return limit // replicas if limit > 0 else _ASSUMED_STORAGE
