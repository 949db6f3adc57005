"""Serves one attempt's gateway: admits each call, has it forwarded, and keeps what it showed."""

import asyncio
import hmac
import os
from collections.abc import Mapping
from contextlib import suppress

from aiohttp import web

from jurat_domain.limits import MAX_BYTES
from jurat_domain.scenario import NO_USAGE
from jurat_domain.text import shorten
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.gateway.call import ModelCall
from jurat_runner.gateway.endpoints import RESPONSES, ROUTES
from jurat_runner.gateway.exchange import Seen
from jurat_runner.gateway.forwarding import refusal
from jurat_runner.gateway.requests import Request
from jurat_runner.processes import inherited

STOP_SECONDS = 2
"""How long a program has to end by itself after its budget has stopped a call."""
DRAIN_SECONDS = 5
"""How long a call goes on after its program has hung up, so that its tokens are known."""


class Gateway:
    def __init__(self, attempt: Attempt) -> None:
        self.port = 0
        self.key = f"jurat-gateway-{os.urandom(16).hex()}"
        self.seen = Seen()
        self.stop: Ended | None = None
        """Why no more calls are forwarded."""
        self.refused_last: str | None = None
        """What the program asked for last, if the gateway does not forward that."""
        self._attempt = attempt
        self._is_open = True
        self._calls: dict[asyncio.Task[web.StreamResponse], ModelCall] = {}

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def variables(self, own: Mapping[str, str]) -> dict[str, str]:
        """Return the variables to add to a program's `own`."""
        given = {**inherited(), **own}
        direct = ",".join(filter(None, (given.get("no_proxy") or given.get("NO_PROXY"), "127.0.0.1")))
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": self.key,
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": self.key,
            **dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if direct.startswith("*,") else direct),
        }

    def serves(self, env: Mapping[str, str]) -> bool:
        """Say whether these are the variables of the agent's own program."""
        return env.get("OPENAI_API_KEY") == self.key

    async def close(self, patience: float) -> None:
        """End the key, and after `patience` seconds the calls under way."""
        self._is_open = False
        try:
            if self._calls and patience:
                await asyncio.wait(self._calls, timeout=patience)
        finally:
            for call in self._calls:
                call.cancel()
            if self._calls:
                await asyncio.wait(self._calls)
            self.seen.backlog.flush()

    async def handle(self, http: web.BaseRequest) -> web.StreamResponse:
        if not self._has_key(http):
            return refusal(401, "this is not the key of this attempt: use OPENAI_API_KEY or ANTHROPIC_API_KEY")
        if http.method != "POST" or http.path not in ROUTES:
            return self._refuse(404, f"{http.method} {shorten(http.path, 200)}")
        try:
            request = Request(await http.read())
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"the request is over the limit of {MAX_BYTES // 1_000_000} MB")
        if http.path == RESPONSES and request.is_fetched_later:
            return self._refuse(400, "a response in the background")
        self.refused_last = None
        if self._attempt.budget and (ending := [task for task, call in self._calls.items() if call.is_ending]):
            await asyncio.wait(ending, timeout=1)
        if stop := self._reason_to_stop():
            return refusal(402, f"Jurat has stopped this run: {stop}")
        return await self._outlasting(ModelCall(self._attempt, self.seen, http, request))

    async def _outlasting(self, call: ModelCall) -> web.StreamResponse:
        """Run the call in a task that outlasts the handler, which is cancelled when the program hangs up."""
        task = asyncio.create_task(call.run())
        self._calls[task] = call
        task.add_done_callback(self._calls.pop)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            call.hung_up()
            asyncio.get_running_loop().call_later(DRAIN_SECONDS, task.cancel)
            raise

    def _has_key(self, http: web.BaseRequest) -> bool:
        given = (http.headers.get("x-api-key", ""), http.headers.get("Authorization", "").partition(" ")[2])
        key = self.key.encode()
        return self._is_open and any(hmac.compare_digest(each.encode(errors="replace"), key) for each in given)

    def _refuse(self, status: int, what: str) -> web.Response:
        self.refused_last = f"the gateway forwards only model calls, and not {what}"
        return refusal(status, self.refused_last)

    def _reason_to_stop(self) -> Ended | None:
        if self.stop or not self._is_open:
            return self.stop or Ended("cancelled", "the attempt has ended")
        try:
            self._attempt.check_budget()
            if self.seen.size > MAX_BYTES:
                raise Ended("failed", f"the record has grown past the limit of {MAX_BYTES // 1_000_000} MB")
            if self._attempt.budget and self.seen.usage_is_partial:
                raise Ended("error", NO_USAGE, final=True)
        except Ended as ended:
            self.stop = ended
            # A program that retries for ever would otherwise hold its place until the time limit.
            with suppress(RuntimeError):
                self._attempt.deadline.reschedule(asyncio.get_running_loop().time() + STOP_SECONDS)
        return self.stop
