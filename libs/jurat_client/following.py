"""Following the log."""

from collections.abc import AsyncIterator, Sequence
from functools import partial
from math import inf

from jurat_client.transport import Transport, patiently
from jurat_domain.exchange.feed import FeedEvent, FeedPage
from jurat_domain.limits import MAX_PAGE


class Following(Transport):
    async def cursor(self) -> str:
        """The present end of the log. Take it before you act, to follow all that comes of it."""
        page = await self._get("/events", FeedPage, {"cursor": "now", "limit": 1})
        return str(int(page.data[0].cursor) - 1) if page.data else page.next_cursor

    async def follow(
        self, types: Sequence[str] = (), cursor: str | None = None, *, execution: str | None = None
    ) -> AsyncIterator[FeedEvent]:
        """Each event after `cursor`, or after the first read begins. Once under way, it outlasts any outage."""
        query = {"type": types, "limit": MAX_PAGE, "execution": execution or None}
        page = await self._get("/events", FeedPage, query | {"cursor": "now" if cursor is None else cursor})
        while True:
            for event in page.data:
                yield event
            query |= {"cursor": page.next_cursor, "wait": 20}
            page = await patiently(partial(self._get, "/events", FeedPage, query), inf)
