"""Makes one model call for a program, and notes its steps, its tokens and how it ended."""

import re
from functools import partial
from math import inf
from time import monotonic
from typing import Literal

from aiohttp import web

from jurat_domain.record import Record, quotable
from jurat_domain.usage import Usage
from jurat_formats.transcripts.reading import unreadable
from jurat_formats.transcripts.tokens import amount
from jurat_llm.call import RequestFailed
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.gateway.endpoints import ROUTES, NoEndpoint, endpoint_of
from jurat_runner.gateway.exchange import Event, Exchange, Seen
from jurat_runner.gateway.faults import fault_of, retries
from jurat_runner.gateway.forwarding import Forwarding, Pool, refusal
from jurat_runner.gateway.replies import Reply
from jurat_runner.gateway.requests import Request

_STALL_SECONDS = 2
_ENDING = re.compile(rb'\[DONE\]|"message_delta"|"response\.(?:completed|incomplete)"|"finish_reason": ?"')


class ModelCall:
    def __init__(self, attempt: Attempt, seen: Seen, http: web.BaseRequest, request: Request) -> None:
        self._attempt, self._seen, self._http, self._request = attempt, seen, http, request
        self._route = ROUTES[http.path]
        self._forwarding = Forwarding(attempt.shared.singleton(Pool), http, request)
        self._exchange = Exchange(turn=self._turn)
        self._reply = Reply([])
        self._usage: Usage | None = None

    @property
    def _turn(self) -> int:
        return max(0, len(self._attempt.turn_starts) - 1)

    @property
    def is_ending(self) -> bool:
        """Whether the program has all the words of the reply, though their tokens may be yet to come."""
        return bool(_ENDING.search(self._forwarding.received))

    async def run(self) -> web.StreamResponse:
        self._note("request")
        self._seen.backlog.add(self._read_request)
        try:
            endpoint = endpoint_of(self._route.provider, self._attempt.shared.secrets)
        except NoEndpoint as missing:
            self._exchange.fault = Ended("error", str(missing), halts=True)
            return refusal(401, str(missing))
        is_whole = False
        try:
            response = await self._forwarding.run(endpoint, on_reply=lambda: self._note("reply"))
            is_whole = True
            return response
        finally:
            if self._route.is_billed:
                self._seen.backlog.add(partial(self._settle, endpoint.settings, is_whole))
                self._count_tokens()
                if not (is_whole and self._usage):
                    self._seen.backlog.flush()  # A budget must know before the next call whether tokens went untold.

    def hung_up(self) -> None:
        """Blame the provider if the program gave up on its silence, and did not merely lose interest."""
        silence, headers = monotonic() - self._forwarding.heard_at, self._http.headers
        stated = amount(headers.get("x-stainless-read-timeout") or headers.get("x-stainless-timeout"))
        if silence < min(0.9 * (stated or inf), _STALL_SECONDS) or self.is_ending:
            return
        if self._attempt.deadline.expired():
            self._seen.stalled_seconds = max(self._seen.stalled_seconds, silence)
        else:
            self._fail(Ended("error", f"the provider sent nothing for {silence:.1f} s, and the program gave up"))

    def _fail(self, fault: Ended | None) -> None:
        self._exchange.fault = fault
        self._seen.failed.append(self._exchange)

    def _note(self, kind: Literal["request", "reply"]) -> None:
        if self._route.is_billed:
            self._seen.events.append(Event(kind, self._turn, self._exchange))

    def _read_request(self) -> None:
        if self._route.history_key:
            self._exchange.history = self._request.read_history(self._route.history_key, self._seen.answered_items)
            self._count(self._exchange.history.steps[self._exchange.history.opening :])

    def _count_tokens(self) -> None:
        failure = self._forwarding.failure
        if not (failure and failure.status):
            self._reply = Reply.of(bytes(self._forwarding.received))
            self._usage = self._reply.usage(self._request.model, self._attempt.shared.models)
        if self._usage:
            self._seen.usage += self._usage

    def _settle(self, settings: str, is_whole: bool) -> None:
        """`is_whole` is False if the gateway broke the call off, since its program had gone."""
        exchange, failure = self._exchange, self._forwarding.failure
        exchange.is_delivered = self._forwarding.is_delivered
        if not (failure and failure.status):
            failure = self._read_reply(is_whole) or failure
        if failure:
            self._fail(fault_of(failure, self._request.model, settings))
        elif is_whole and not exchange.fault:
            exchange.is_answered = True
            self._seen.answered_items.update(exchange.history.fingerprints)
            self._excuse_wait()

    def _read_reply(self, is_whole: bool) -> RequestFailed | None:
        exchange, reply = self._exchange, self._reply
        failure = self._forwarding.failure or (reply.failure() if is_whole else None)
        exchange.reply_id = reply.field("id")
        if self._route.has_reply_steps and reply.values:
            exchange.reply = reply.transcript()
            if not self._request.fields:
                exchange.reply.fault = unreadable("a request of the program's as JSON")
            self._count(exchange.reply.record)
        if is_whole and not failure and (fault := exchange.reply.fault) and fault.cause == "provider":
            failure = RequestFailed(fault.message, 502)
        # Providers do not bill a call that they fail.
        self._seen.usage_is_partial |= not failure and not (self._usage and is_whole)
        return failure

    def _excuse_wait(self) -> None:
        """If this call retried a failed one, take the time in between off the agent's clock."""
        seen, began = self._seen, self._exchange.began
        if retried := [failed for failed in seen.failed if retries(self._exchange, failed)]:
            seen.failed = [failed for failed in seen.failed if failed not in retried]
            since = min(failed.began for failed in retried)
            self._attempt.extend_deadline(max(0, began - max(since, seen.excused_until)))
            seen.excused_until = max(seen.excused_until, began)

    def _count(self, steps: Record) -> None:
        self._seen.size += sum(len(quotable(step)) for step in steps)
