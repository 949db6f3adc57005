"""Reads the log for the event feed, with large fields and scenarios put back into each event."""

from collections.abc import AsyncGenerator, Container
from contextlib import aclosing, suppress

import structlog
from pydantic_core import from_json

from jurat_bus import subjects
from jurat_bus.envelope import is_newer_type, put_scenarios
from jurat_bus.log import Log
from jurat_bus.pull import batches
from jurat_bus.stream import Message
from jurat_domain.events import TYPES
from jurat_domain.exchange.feed import PAGE_BYTES, FeedEvent, FeedPage
from jurat_domain.refusals import Unavailable

logger = structlog.get_logger()

_SEARCHED_PER_PAGE = 2000
"""Send a partial page after scanning this many messages, so that the cursor advances when matches are rare."""


async def pages(
    log: Log, after: int, types: Container[str], execution: str | None, limit: int
) -> AsyncGenerator[FeedPage, None]:
    """Yield pages for ever; an empty page each second when idle. Only a one-event page may exceed PAGE_BYTES."""
    events: list[FeedEvent] = []
    total = searched = 0
    async with aclosing(batches(log.stream, _patterns(types, execution), after)) as following:
        async for messages, at_end in following:
            for message in messages:
                if found := await _load(log, message, types):
                    event, size = found
                    if events and (len(events) == limit or total + size > PAGE_BYTES):
                        yield FeedPage(data=events, next_cursor=str(after), at_end=False)
                        events, total, searched = [], 0, 0
                    events.append(event)
                    total += size
                after, searched = message.sequence, searched + 1
            if at_end or not messages or searched >= _SEARCHED_PER_PAGE:
                yield FeedPage(data=events, next_cursor=str(after), at_end=at_end)
                events, total, searched = [], 0, 0


def _patterns(types: Container[str], execution: str | None) -> list[str]:
    """Each pattern costs NATS a search, so for many types read everything instead."""
    if execution:
        return [subjects.execution(execution, ">"), subjects.runs(execution, ">")]
    found = subjects.patterns(*(type_.kind for name, type_ in TYPES.items() if name in types))
    return sorted(found) if 0 < len(found) <= 8 else [subjects.ALL]


async def _load(log: Log, message: Message, types: Container[str]) -> tuple[FeedEvent, int] | None:
    """Return the full event and its size in bytes, or None if it is corrupt or not in `types`."""
    if subjects.project_of(message.subject) != log.project:  # The default project's `>` matches all projects.
        return None
    try:
        fields = from_json(message.body)
        if is_newer_type(fields["type"]):
            raise Unavailable(f"event {message.sequence} is of a newer release: ask again when the upgrade is done")
        if fields["type"] not in types:
            return None
        event = FeedEvent.model_validate(fields | {"cursor": str(message.sequence)}, extra="ignore")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        logger.error("a corrupt event is set aside", sequence=message.sequence, cause=str(error)[:500])
        return None
    size = len(message.body)
    if event.dataref:
        with suppress(ValueError):  # If the blob is missing, keep `dataref` to mark the event as incomplete.
            blob = await log.blobs.get(message.subject, event.dataref)
            size += len(blob)
            event.data |= from_json(blob)
            event.dataref = None
    if not event.dataref and (digests := fields.get("scenariopages", "").split()):
        try:
            contents = [page.content() for page in await log.pages.get(digests)]
        except ValueError:
            event.dataref = f"sha256:{digests[0]}"
        else:
            put_scenarios(event.data, [scenario for content in contents for scenario in from_json(content)])
            size += sum(map(len, contents))
    return event, size
