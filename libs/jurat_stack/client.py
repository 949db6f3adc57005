"""Gives commands a client that says so when the API keeps them waiting."""

import asyncio
from collections.abc import Mapping
from time import monotonic
from typing import Any

import httpx

from jurat_client import AsyncClient
from jurat_domain.refusals import Unavailable
from jurat_stack.notices import QUIET_SECONDS, notify


class CommandClient(AsyncClient):
    """Prints one line for each slow answer or outage."""

    _failing_since: float | None = None
    _told = False

    async def _request(
        self, method: str, path: str, query: Mapping[str, Any] | None = None, **request: Any
    ) -> httpx.Response:
        long_poll = (query or {}).get("wait") or 0
        timer = asyncio.get_running_loop().call_later(long_poll + QUIET_SECONDS, self._tell, f"{self.url} to answer")
        try:
            answer = await super()._request(method, path, query, **request)
        except Unavailable as outage:
            self._failing_since = self._failing_since or monotonic()
            if monotonic() - self._failing_since > QUIET_SECONDS:
                self._tell(f"the server. {outage}")
            raise
        finally:
            timer.cancel()
        self._failing_since = None
        self._told = False
        return answer

    def _tell(self, what: str) -> None:
        if not self._told:
            notify(f"waiting for {what}")
        self._told = True
