"""Serves the event log as a feed."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, suppress
from time import monotonic
from typing import Annotated

from fastapi import Header, Query, Request
from fastapi.responses import StreamingResponse

from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_bus import feed
from jurat_domain.events import TYPES
from jurat_domain.exchange.feed import CURSOR, FOR_ADMINS, OF_THE_SERVER, FeedPage, FeedQuery
from jurat_domain.refusals import Refusal

router = keyed_router("feed")

EVENT_STREAM = "text/event-stream"
KEEP_ALIVE = 10
_MAX_SCAN_SECONDS = 20


@router.get(
    "/events", response_model=FeedPage, responses={200: {"content": {EVENT_STREAM: {"schema": {"type": "string"}}}}}
)
async def follow_events(
    jurat: Jurat,
    key: Caller,
    request: Request,
    query: Annotated[FeedQuery, Query()],
    last_event_id: Annotated[str | None, Header(pattern=CURSOR, description="Outranks `cursor`.")] = None,
) -> FeedPage | StreamingResponse:
    """List events, oldest first. With `Accept: text/event-stream`, stream them."""
    if FOR_ADMINS.intersection(query.type):
        key.require("admin", "follow keys and webhooks")
    types = set(query.type or TYPES)
    if key.role != "admin":
        types.difference_update(FOR_ADMINS)
    if key.project:
        types.difference_update(OF_THE_SERVER)
    secret = request.state.secret
    async with log_timeout():
        cursor = last_event_id or query.cursor
        head = await jurat.log.head()
        after = head if cursor == "now" else int(cursor)
        if after > head:
            cause = "is past the end of the log: it is of another server, or from before a restore"
            raise Refusal.at(["cursor"], cause)
        pages = feed.pages(jurat.log, after, types, query.execution, query.limit)
        if EVENT_STREAM in request.headers.get("accept", ""):
            unbuffered = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
            return StreamingResponse(_stream(jurat, secret, pages, after), 200, unbuffered, EVENT_STREAM)
        page = await _first_page(pages, query.wait)
    if query.wait:
        await jurat.authenticate(secret)  # The key may have been revoked meanwhile.
    return page


async def _first_page(pages: AsyncGenerator[FeedPage, None], wait: float) -> FeedPage:
    began = monotonic()
    async with aclosing(pages):
        while True:
            page = await anext(pages)
            if page.data or monotonic() - began >= (wait if page.at_end else _MAX_SCAN_SECONDS):
                return page


async def _stream(jurat: Jurat, secret: str, pages: AsyncGenerator[FeedPage, None], after: int) -> AsyncIterator[str]:
    """Yield server-sent events. End silently if the key is revoked or the log is down."""
    async with aclosing(pages):
        yield f": open\nid: {after}\n\n"
        last_sent = monotonic()
        with suppress(Refusal):
            while True:
                page = await jurat.call(anext(pages))
                await jurat.authenticate(secret)
                if page.data or monotonic() - last_sent >= KEEP_ALIVE:
                    events = "".join(f"id: {e.cursor}\ndata: {e.model_dump_json()}\n\n" for e in page.data)
                    yield events or f": keep-alive\nid: {page.next_cursor}\n\n"
                    last_sent = monotonic()
