"""Copies the log while services run. The order of the steps makes the copy consistent."""

from contextlib import aclosing
from typing import BinaryIO

from jurat_bus import subjects
from jurat_bus.integrity import require_whole
from jurat_bus.log import Log
from jurat_bus.messages import one_by_one
from jurat_bus.pull import batches
from jurat_bus.stream import Message, Stream
from jurat_bus.upkeep.archive import Contents, Kind, Put, writing
from jurat_bus.upkeep.blob_references import BlobReferences
from jurat_bus.upkeep.inspection import consumers, last_sequence, stream_facts
from jurat_domain.refusals import Conflict, NotFound


async def back_up(log: Log, file: BinaryIO) -> Contents:
    with writing(file, contents := Contents()) as put:
        await read_whole(log, put)
    return contents


def _discard(_kind: Kind, _message: Message) -> None:
    pass


async def read_whole(log: Log, save: Put = _discard) -> None:
    """Pass all that a backup holds to `save`. Raise Damaged if an event or a blob is missing."""
    references = await _copy_all(log, save)
    await require_whole(log)  # Only now, since NATS may find damage as it reads.
    await references.require_blobs(log)


async def accept_lost_blobs(log: Log) -> None:
    """Read the whole log, and accept the loss of each blob that it lacks."""
    references = await _copy_all(log, _discard)
    await references.accept_lost(log)


async def _copy_all(log: Log, save: Put) -> BlobReferences:
    if (facts := await stream_facts(log.stream)) is None:
        raise NotFound("there is no log to back up: check JURAT_HOME and JURAT_NATS_URL")
    if facts.restoring:
        raise Conflict("the log is half restored: finish that with `jurat restore`")
    references = BlobReferences()

    def put(kind: Kind, message: Message) -> None:
        references.note(kind, message)
        save(kind, message)

    # Copy queues and inbox first. Work that they mark as done then has its result in the events copied next.
    await _copy_queues(log, put)
    for stream in (log.inbox, log.spans):
        await _copy_waiting(stream, put)
    last_event = last_blob = 0
    while True:
        last_event = await _copy_to_end(log.stream, last_event, Kind.EVENT, put)
        # Copy blobs after events: a blob is stored before its event, so no copied event lacks its blob.
        last_blob = await _copy_to_end(log.blobs.stream, last_blob, Kind.BLOB, put)
        # Go round again if events were erased meanwhile: the half-erased copy needs their deletion and their count.
        if await log.stream.next(subjects.erased("*"), last_event) is None:
            break
    put(Kind.LAST_SEQUENCE, Message(last_event, "", b""))
    return references


async def _copy_queues(log: Log, put: Put) -> None:
    """Copy each queue's position. Skip webhook queues, which the notifier recreates from the log."""
    for queue in await consumers(log.stream):
        config = queue["config"]
        is_for_webhook = config["deliver_policy"] != "all"
        if config.get("durable_name") and config.get("filter_subjects") and not is_for_webhook:
            done_up_to, filters = queue["ack_floor"]["stream_seq"], " ".join(config["filter_subjects"])
            put(Kind.QUEUE, Message(done_up_to, queue["name"], filters.encode()))  # An archive holds only Messages.


async def _copy_waiting(stream: Stream, put: Put) -> None:
    """Copy published events or spans one by one, since a work queue allows no second consumer."""
    if (info := await stream.info()) is None:
        return
    end = info.state.last_seq
    async for message in one_by_one(stream, ">"):
        if message.sequence > end:
            return
        put(Kind.INBOX, message)


async def _copy_to_end(stream: Stream, after: int, kind: Kind, put: Put) -> int:
    end = await last_sequence(stream)
    async with aclosing(batches(stream, [">"], after)) as following:
        while after < end:
            messages, at_end = await anext(following)
            for message in messages:
                if (after := message.sequence) <= end:
                    put(kind, message)
            if at_end:
                break
    return end
