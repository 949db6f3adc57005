"""Restores a backup into an empty log, each event at its old sequence.

Sequences must not shift, since feed cursors and the ids of triggered executions are built from them.
Until the last step the log is locked: it takes no append and no new consumer, and its queues are paused.
"""

import asyncio
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, BinaryIO
from uuid import uuid4

from nats.errors import Error
from pydantic_core import from_json, to_json

from jurat_bus import queues, subjects
from jurat_bus.integrity import RECOVERY
from jurat_bus.log import Log
from jurat_bus.stream import NO_STREAM, Message, Stream
from jurat_bus.streams import create_streams
from jurat_bus.upkeep.archive import Contents, Kind, entries
from jurat_bus.upkeep.inspection import RESTORING, consumers, last_sequence, services_present, stream_info
from jurat_bus.upkeep.provisioning import provision_queues
from jurat_domain.refusals import Conflict, Unavailable

_PREFIX = "jurat.restore"
_GAP = f"{subjects.EVENTS}.gap"
_UNLOCK_STATE = "jurat_afterwards"
"""The stream metadata key that keeps what `_unlock` puts back: the usual settings and the first admin key."""
_LOCK_SETTINGS = ("subjects", "subject_transform", "republish", "max_consumers")
_WINDOW, _WINDOW_BYTES = 200, 4 << 20
_MIN_NATS_VERSION = (2, 14)


async def require_restorable(log: Log, contents: Contents) -> None:
    version = log.stream.client.connected_server_version
    if (version.major, version.minor) < _MIN_NATS_VERSION:
        raise Conflict("a restore needs NATS 2.14 or newer")
    await create_streams(log, log.settings)
    if restoring_checksum := (await _config(log)).get("metadata", {}).get(RESTORING):
        if restoring_checksum != contents.checksum:
            raise Conflict("the restore of another backup was interrupted here: finish it, or start from empty storage")
        return
    held = await last_sequence(log.stream)
    allowed = 1 if await log.has(subjects.key("*")) else 0  # A new log may already hold its first admin key.
    if held > allowed:
        raise Conflict(f"the log is not empty (it is at event {held:,}): restore into a new home or a new server")
    if await services_present(log) or any(each["num_waiting"] for each in await consumers(log.stream)):
        raise Conflict("services are working on this log: stop them all, restore, and start them again")


async def restore(log: Log, file: BinaryIO, contents: Contents) -> None:
    """Call `verified` and `require_restorable` first."""
    saved = [message for _, message in takewhile(lambda entry: entry[0] == Kind.QUEUE, entries(file))]
    names = {queue.name for queue in queues.ON_THE_LOG} | {queue.subject for queue in saved}
    if RESTORING not in (await _config(log)).get("metadata", {}):
        await _lock(log, contents.checksum, len(names))
    await provision_queues(log)
    for queue in saved:
        await queues.Queue(queue.subject, queue.body.decode().split()).create(log)
    await _set_queue_pause(log, names, {"pause_until": "2200-01-01T00:00:00Z"})
    await _write_events(log.stream, _events_with_gap_fillers(file, await last_sequence(log.stream)))
    await log.stream.api(f"STREAM.PURGE.{log.stream.name}", {"filter": _GAP})
    await _write_blobs_and_inbox(log, file)
    for queue in saved:
        if queue.sequence:
            await log.stream.api(f"CONSUMER.RESET.{log.stream.name}.{queue.subject}", {"seq": queue.sequence + 1})
    await _unlock(log, names)


async def _config(log: Log) -> dict[str, Any]:
    info = await stream_info(log.stream)
    assert info
    return dict(info["config"])


async def _lock(log: Log, checksum: str, max_consumers: int) -> None:
    """Recreate the stream empty and locked, as the admin key may hold sequence 1. Keep the operator's settings."""
    config, key = await _config(log), await log.stream.last(subjects.key("*"))
    afterwards = {
        "config": {name: config.pop(name, None) for name in _LOCK_SETTINGS},
        "key": key and [key.subject, key.body.decode()],
    }
    config |= {
        "subjects": [f"{_PREFIX}.>"],
        "subject_transform": {"src": f"{_PREFIX}.>", "dest": subjects.ALL},
        "max_consumers": max_consumers,
        "metadata": config.get("metadata", {}) | {RESTORING: checksum, _UNLOCK_STATE: to_json(afterwards).decode()},
    }
    await log.stream.api(f"STREAM.DELETE.{log.stream.name}", {}, unless=NO_STREAM)
    await log.stream.api(f"STREAM.CREATE.{log.stream.name}", config)


async def _unlock(log: Log, names: set[str]) -> None:
    config = await _config(log)
    del config["metadata"][RESTORING]
    config["metadata"][RECOVERY] = uuid4().hex
    afterwards = from_json(config["metadata"].pop(_UNLOCK_STATE))
    if key := afterwards["key"]:
        await log.stream.write(subjects.under(_PREFIX, key[0]), key[1].encode(), after=0)
    await _set_queue_pause(log, names, {})
    await log.stream.api(f"STREAM.UPDATE.{log.stream.name}", config | afterwards["config"])


async def _set_queue_pause(log: Log, names: set[str], until: dict[str, str]) -> None:
    await log.inbox.api(f"CONSUMER.PAUSE.{log.inbox.name}.{queues.IMPORTER.name}", until)
    for name in names:
        await log.stream.api(f"CONSUMER.PAUSE.{log.stream.name}.{name}", until)


def _events_with_gap_fillers(file: BinaryIO, after: int) -> Iterator[Message]:
    for kind, message in entries(file):
        if kind in (Kind.EVENT, Kind.LAST_SEQUENCE) and message.sequence > after:
            yield from (Message(sequence, _GAP, b"") for sequence in range(after + 1, message.sequence))
            yield message if kind == Kind.EVENT else Message(message.sequence, _GAP, b"")
            after = message.sequence


async def _write_events(stream: Stream, messages: Iterable[Message]) -> None:
    window: list[Message] = []
    size = 0
    for message in messages:
        window.append(message)
        size += len(message.body)
        if len(window) == _WINDOW or size > _WINDOW_BYTES:
            await _write_window(stream, window)
            window, size = [], 0
    await _write_window(stream, window)


async def _write_window(stream: Stream, window: list[Message]) -> None:
    """Send the messages concurrently until all are stored. A sequence check rejects any repeated or out of order."""
    stalls = 0
    while window:
        causes = await asyncio.gather(*(_send(stream, message) for message in window))
        reached = await last_sequence(stream)
        stalls = stalls + 1 if reached < window[0].sequence else 0
        if stalls == 20:
            raise _refused(causes[0])
        window = [message for message in window if message.sequence > reached]
        await asyncio.sleep(0.05 * stalls)


async def _send(stream: Stream, message: Message) -> str | None:
    headers = {"Nats-Expected-Last-Sequence": str(message.sequence - 1)}
    return await _publish(stream, subjects.under(_PREFIX, message.subject), message.body, headers)


async def _publish(stream: Stream, subject: str, body: bytes, headers: dict[str, str] | None = None) -> str | None:
    """Publish once, and return the error if there is one."""
    try:
        answer = await stream.client.request(subject, body, timeout=10, headers=headers)
    except Error as error:
        return str(error)
    return str(fault["description"]) if (fault := from_json(answer.data).get("error")) else None


def _refused(cause: str | None) -> Unavailable:
    return Unavailable(f"NATS takes no more ({cause}): mend that, and run the same restore again")


async def _write_blobs_and_inbox(log: Log, file: BinaryIO) -> None:
    """Write the blobs and the inbox. Repeating this is safe: NATS and the importer both ignore duplicates."""
    for kind, message in entries(file):
        if kind == Kind.BLOB:
            await log.blobs.stream.write(message.subject, message.body, after=0)
        elif kind == Kind.INBOX and (cause := await _publish(log.inbox, message.subject, message.body)):
            raise _refused(cause)
