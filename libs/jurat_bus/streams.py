"""Creates Jurat's streams, in sizes that the server and the account allow."""

from functools import partial
from typing import Any

import structlog
from nats.js.api import DiscardPolicy, RePublish, RetentionPolicy, StorageType, SubjectTransform
from nats.js.errors import APIError

from jurat_bus import subjects
from jurat_bus.log import SESSION_DAYS, Log
from jurat_bus.settings import BusSettings
from jurat_bus.stream import Stream
from jurat_domain.refusals import Refusal

logger = structlog.get_logger()

_NAME_IN_USE = 10058
_TOO_MANY_STREAMS = 10027
_TOO_LARGE = (10002, 10023, 10047, 10122)
_NO_SERVER_HAS_ROOM = "insufficient storage"
"""Part of a cluster's error, whose code also stands for servers that are not up yet."""
_UNLIMITED = -1
_BOUNDED_BYTES = {"inbox": 1 << 30, "spans": 256 << 20}
_SMALLEST_BYTES = 1 << 20
_ASSUMED_STORAGE = 10 << 30
"""Shared out among the streams if the account requires sizes, but has no limit of its own."""
_PERCENT_OF_STORAGE = {"events": 45, "blobs": 40, "inbox": 10, "sessions": 1, "spans": 4}


class NoRoom(Refusal):
    """The limits of the server or the account do not allow a stream."""


async def create_streams(log: Log, settings: BusSettings) -> None:
    """Create the streams that are missing. Never update one, so that an operator's changes stay."""
    appends = f"{subjects.APPEND}.>"
    events = {
        "subjects": [appends],
        "subject_transform": SubjectTransform(appends, subjects.ALL),
        "republish": RePublish(subjects.ALL, subjects.ALL),
        "allow_atomic": True,
    }
    # Keep duplicate_window short, or NATS would drop a message that reuses another sender's Nats-Msg-Id.
    inbox = {"subjects": [f"{subjects.INBOX}.>"], "retention": RetentionPolicy.WORK_QUEUE, "duplicate_window": 0.1}
    streams: dict[str, tuple[Stream, dict[str, Any]]] = {
        "events": (log.stream, events),
        "blobs": (log.blobs.stream, {"subjects": [f"{subjects.BLOBS}.>"]}),
        "sessions": (log.sessions, {"subjects": [f"{subjects.SESSIONS}.*"], "max_age": SESSION_DAYS * 86400}),
        "inbox": (log.inbox, inbox),
    }
    # Streams with a chosen size go first, since the others can shrink to fit what is left.
    for purpose in sorted(streams, key=lambda purpose: _chosen_size(purpose, settings) is None):
        stream, config = streams[purpose]
        if not await stream.info():
            await _create(stream, purpose, settings, config)
    if not await log.spans.info():
        try:
            await _create(log.spans, "spans", settings, {"subjects": [f"{subjects.SPANS}.>"]})
        except NoRoom as refusal:
            logger.warning("no traces can be taken", cause=str(refusal))


async def _create(stream: Stream, purpose: str, settings: BusSettings, config: dict[str, Any]) -> None:
    """Create a stream of the size that the settings give. Without one, halve a default size until it fits."""
    # DiscardPolicy.NEW makes a full stream refuse new messages instead of dropping old ones.
    config |= {"storage": StorageType.FILE, "discard": DiscardPolicy.NEW, "num_replicas": settings.nats_replicas}
    chosen = _chosen_size(purpose, settings)
    size = chosen or await _default_size(stream, purpose, settings.nats_replicas)
    while refusal := await stream.call(partial(_try_to_create, stream, config | {"max_bytes": size})):
        if await stream.info():  # Another replica has just created it, and so taken the room.
            return
        if refusal.err_code == _TOO_MANY_STREAMS:
            advice = "raise the account's max_streams, since Jurat needs four streams, and one for traces"
        elif chosen:
            advice = f"give NATS more storage, or set a smaller JURAT_NATS_{purpose.upper()}_BYTES"
        elif size <= _SMALLEST_BYTES:
            advice = "give NATS more storage, or lower the max_bytes of another stream, such as JURAT_NATS_EVENTS_BYTES"
        else:
            size = max(size // 2, _SMALLEST_BYTES)
            continue
        raise NoRoom(f"NATS has no room for the stream {stream.name} ({refusal.description}): {advice}")


async def _try_to_create(stream: Stream, config: dict[str, Any]) -> APIError | None:
    """Return the server's error if the stream exceeds a limit."""
    try:
        await stream.js.add_stream(name=stream.name, **config)
    except APIError as error:
        if error.err_code in (_TOO_MANY_STREAMS, *_TOO_LARGE) or _NO_SERVER_HAS_ROOM in str(error.description):
            return error
        if error.err_code != _NAME_IN_USE:
            raise
    return None


def _chosen_size(purpose: str, settings: BusSettings) -> int | None:
    size: int | None = getattr(settings, f"nats_{purpose}_bytes")
    return size


async def _default_size(stream: Stream, purpose: str, replicas: int) -> int:
    """Return the stream's share of the account's storage, if the account requires sizes."""
    account = await stream.api("INFO", {})
    assert account
    tier = account.get("tiers", {}).get(f"R{replicas}")
    limits = (tier or account)["limits"]
    if not limits["max_bytes_required"]:
        return _BOUNDED_BYTES.get(purpose, _UNLIMITED)
    storage: int = limits["max_storage"]
    if storage <= 0:
        storage = _ASSUMED_STORAGE
    elif not tier:  # Only an account without tiers counts each replica against its limit.
        storage //= replicas
    share = max(storage * _PERCENT_OF_STORAGE[purpose] // 100, _SMALLEST_BYTES)
    largest: int = limits["storage_max_stream_bytes"]
    return min(share, largest) if largest > 0 else share
