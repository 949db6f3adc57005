"""Calls a model through its rate limiter, and makes sure that it read the whole prompt."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from time import monotonic

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict
from structlog.contextvars import get_contextvars

from jurat_domain.limits import MAX_SECONDS
from jurat_domain.waiting import Wait
from jurat_llm import ollama
from jurat_llm.call import (
    BadRequest,
    Call,
    ModelError,
    NoAnswer,
    NotACompletion,
    Outage,
    ParameterRefused,
    Reply,
    RequestFailed,
    TooLong,
    WindowTooSmall,
)
from jurat_llm.cut_prompts import CutPrompts, padded
from jurat_llm.dialects import Dialects
from jurat_llm.prices import Price, listed_price, reported_price
from jurat_llm.rate_limiter import RateLimiter, RequestKeepsFailing, ServerDown
from jurat_llm.sender import Sender
from jurat_llm.windows import Windows

PROBE_SECONDS = 30
PROBE_TOKENS = 16
MAX_LONE_FAILURES = 6
_RAN_OUT = re.compile(r"max_tokens|failed_generation")

ExtendDeadline = Callable[[float], None]


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JURAT_", env_ignore_empty=True)

    model_timeout: float = Field(300, gt=0)
    prices: dict[str, Price] = {}


class Models:
    """Holds what one process knows of the models that it calls."""

    def __init__(self) -> None:
        self.windows = Windows()
        self.dialects = Dialects()
        self._settings = ModelSettings()
        self._sender = Sender(self._settings.prices)
        self._cut_prompts = CutPrompts()
        self._limiters: defaultdict[str, RateLimiter] = defaultdict(RateLimiter)
        self._checked: set[str] = set()
        self._forms_answered: set[tuple[str, ...]] = set()
        self._calls_in_flight: dict[object, tuple[str, str]] = {}

    async def aclose(self) -> None:
        await self._sender.aclose()

    async def check(self, model: str) -> None:
        """Raise FatalProviderError if settings are missing. Makes no request."""
        if model not in self._checked:
            await self._sender.check(model)
            self._checked.add(model)

    async def has_price(self, model: str) -> bool:
        return model in self._settings.prices or await asyncio.to_thread(listed_price, model) is not None

    def price_of_reported(self, name: str) -> Price | None:
        """Return the price of a model that an agent called by itself, under the name that the agent reports."""
        return reported_price(name, self._settings.prices)

    async def complete(self, call: Call, patience: float, extend_deadline: ExtendDeadline = lambda _: None) -> Reply:
        """Call the model, waiting out rate limits and outages. Pass the seconds lost to `extend_deadline`."""
        await self.check(call.model)
        token = object()
        self._calls_in_flight[token] = get_contextvars().get("execution", ""), call.model
        try:
            reply = await self._send_patiently(call, patience, extend_deadline)
            self._forms_answered.add(_form_of(call))
            if self._cut_prompts.suspects(call, reply.usage.input_tokens):
                return await self._confirm_whole(call, reply, patience, extend_deadline)
            return reply
        except BadRequest as error:
            if _form_of(call) not in self._forms_answered and await self._refuses_anything(call):
                advice = "check the model's name, its parameters and the account"
                raise ParameterRefused(f"{call.model} refuses every request: {advice}. {error}", None) from None
            raise
        finally:
            del self._calls_in_flight[token]

    def waits(self) -> dict[str, Wait]:
        """Give the rate limit or outage that each execution's calls are waiting for."""
        return {
            execution: wait.model_copy(update={"detail": f"{model}: {wait.detail}"})
            for execution, model in set(self._calls_in_flight.values())
            if (wait := self._limiters[model].wait)
        }

    async def _send_patiently(self, call: Call, patience: float, extend_deadline: ExtendDeadline) -> Reply:
        limiter = self._limiters[call.model]
        request = partial(self._sender.send, call, self._settings.model_timeout)
        probe = partial(self._probe, call, extend_deadline)
        try:
            return await limiter.send(request, patience, extend_deadline, MAX_LONE_FAILURES, probe)
        except NotACompletion:
            limiter.answered()
            raise
        except RequestKeepsFailing as error:
            raise NoAnswer(f"{call.model} {error}") from None
        except ServerDown as error:
            raise Outage(f"{call.model} {error}") from None

    async def _confirm_whole(self, call: Call, reply: Reply, patience: float, extend_deadline: ExtendDeadline) -> Reply:
        """Return the reply if the server read the whole prompt, and otherwise raise WindowTooSmall."""
        counted = reply.usage.input_tokens
        try:
            with _clock_stopped(extend_deadline):
                check = await self._send_patiently(padded(call), patience, lambda _: None)
        except TooLong:  # A server that refuses a long prompt has not cut a shorter one.
            return reply
        if self._cut_prompts.was_whole(call, counted, check.usage.input_tokens):
            return replace(reply, check_usage=check.usage)
        error = WindowTooSmall(f"{call.model} read only {counted} tokens of the prompt: {ollama.ADVICE}", counted)
        error.usage = reply.usage + check.usage
        raise error

    async def _probe(self, call: Call, extend_deadline: ExtendDeadline) -> RequestFailed | None:
        """Send a trivial request, to tell an outage from a failure that only `call` causes."""
        try:
            with _clock_stopped(extend_deadline), suppress(ModelError):  # A server that refuses is up.
                await self._send_trivial(call)
        except RequestFailed as failure:
            return failure
        return None

    async def _refuses_anything(self, call: Call) -> bool:
        """Say whether a trivial request with the same parameters is refused too."""
        try:
            await self._send_trivial(call)
        except (ModelError, RequestFailed) as error:
            # A reasoning model may fail within so few tokens, with a 400 that says so.
            return isinstance(error, BadRequest) and not _RAN_OUT.search(str(error))
        self._forms_answered.add(_form_of(call))
        return False

    async def _send_trivial(self, call: Call) -> None:
        system = [message for message in call.messages[:1] if message["role"] == "system"]
        parameters = {name: value for name, value in call.parameters.items() if name != "max_completion_tokens"}
        messages = [*system, {"role": "user", "content": "Are you there?"}]
        trivial = Call(call.model, messages, parameters | {"max_tokens": PROBE_TOKENS})
        await self._sender.send(trivial, min(PROBE_SECONDS, self._settings.model_timeout))


def _form_of(call: Call) -> tuple[str, ...]:
    """Tell apart requests of which a model may take one and refuse the other, whatever their prompts."""
    response_format = call.parameters.get("response_format")
    kind = response_format.get("type") if isinstance(response_format, dict) else None
    return call.model, str(kind), *sorted(call.parameters)


@contextmanager
def _clock_stopped(extend_deadline: ExtendDeadline) -> Iterator[None]:
    """Keep a request of Jurat's own off the agent's time limit."""
    began = monotonic()
    extend_deadline(MAX_SECONDS)
    try:
        yield
    finally:
        extend_deadline(monotonic() - began - MAX_SECONDS)
