"""Erases events from the log and its files. They are counted first, so that any other gap shows a loss."""

import re
from contextlib import suppress

from jurat_bus import subjects
from jurat_bus.envelope import Envelope, NewerEvent, has_blob, serialize
from jurat_bus.log import Log, now
from jurat_bus.messages import one_by_one
from jurat_domain.base import digest
from jurat_domain.events import EventsErased, ExecutionDeleted

_ALL_GAPS = "gaps"
_COUNTS = subjects.erased("*")
_WITHOUT_TEXT = re.compile(r"\.\d+\.(queued\.runner|started\.\d+|verdict)$")


async def erase(log: Log, pattern: str, before: int | None = None) -> None:
    """Erase the matching events with their blobs, or those before a sequence. Safe to run twice, also at once."""
    has_text: dict[int, bool] = {}
    blobs = []
    async for message in one_by_one(log.stream, pattern):
        if before and message.sequence >= before:
            break
        has_text[message.sequence] = not _WITHOUT_TEXT.search(message.subject)
        if has_blob(message.body):
            with suppress(NewerEvent, ValueError):
                blobs.append((message.subject, Envelope(message.body).dataref or "*"))
    if has_text:
        await count_old_deletions(log)
        await _count(log.root, digest(log.project, pattern)[:32], list(has_text))
    # Deleting the others first lets NATS shrink its files, which makes each overwrite quicker.
    for sequence in sorted(has_text, key=has_text.__getitem__):
        await log.stream.delete(sequence, overwrite=has_text[sequence])
    for owner, dataref in blobs:
        await log.blobs.erase(owner, dataref)


async def _count(log: Log, name: str, sequences: list[int]) -> None:
    while True:
        last, position = await log.last_with_sequence(_COUNTS, EventsErased)
        own = await log.last(subjects.erased(name), EventsErased)
        uncounted = sum(sequence > (own.up_to if own else 0) for sequence in sequences)
        total = (last.total if last else 0) + uncounted
        counted = EventsErased(at=now(), digest=name, up_to=sequences[-1], total=total)
        if not uncounted or await _append(log, counted, position):
            return


async def _append(log: Log, counted: EventsErased, after: int) -> bool:
    subject = subjects.under(subjects.APPEND, subjects.of(counted))
    return await log.stream.write(subject, serialize(counted).body, after, among=_COUNTS)


async def uncounted_gaps(log: Log) -> int:
    """Return how many events the log lacks, beyond those that Jurat erased."""
    if (info := await log.stream.info()) is None:
        return 0
    # Read the count second: an event is counted before it is erased.
    last = await log.root.last(_COUNTS, EventsErased)
    return max(0, info.state.last_seq - info.state.messages - (last.total if last else 0))


async def has_old_deletions(log: Log) -> bool:
    """Whether release 0.1.0, which counts nothing, has deleted an execution since the last count."""
    deleted, deleted_at = await log.root.last_with_sequence(subjects.execution("*", "deleted"), ExecutionDeleted)
    if deleted is None or deleted.counted:
        return False
    return deleted_at > (await log.root.last_with_sequence(_COUNTS, EventsErased))[1]


async def count_old_deletions(log: Log) -> None:
    if await has_old_deletions(log):
        await count_all_gaps(log)


async def count_all_gaps(log: Log) -> None:
    """Count every gap that the log has now as erased."""
    while True:
        last, position = await log.root.last_with_sequence(_COUNTS, EventsErased)
        total = (last.total if last else 0) + await uncounted_gaps(log)
        if await _append(log.root, EventsErased(at=now(), digest=_ALL_GAPS, up_to=0, total=total), position):
            return
