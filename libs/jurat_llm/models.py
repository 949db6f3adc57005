"""Calls a model through its transport and rate limiter, and tells which errors are final."""

import asyncio
import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import monotonic

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict
from structlog.contextvars import get_contextvars

from jurat_domain.secrets import Secrets
from jurat_domain.text import shorten
from jurat_domain.waiting import Wait
from jurat_llm import direct
from jurat_llm.call import Call, FatalProviderError, ModelError, Reply, RequestFailed
from jurat_llm.completion import read_completion
from jurat_llm.dialects import Dialects
from jurat_llm.lite import Lite
from jurat_llm.prices import Price, listed_price
from jurat_llm.rate_limiter import RateLimiter, RequestKeepsFailing, ServerDown
from jurat_llm.windows import LearnedWindows, too_long
from jurat_telemetry import metrics, traces

PROBE_SECONDS = 10
MAX_LONE_FAILURES = 6

_QUOTA = re.compile(r"insufficient_quota|credit balance|billing_hard_limit|OpenAIException - You exceeded your", re.I)
_WRONG_KEY = re.compile(r"API.key.(not.valid|invalid)|invalid.api.key", re.I)
_UNKNOWN_MODEL = re.compile(r"model_not_found|invalid model|not a valid model|unknown model", re.I)
_TOO_LONG = re.compile(
    r"context.(length|window|size)|(prompt|input) is too long|above_max_length|request too large", re.I
)


class ModelSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="JURAT_", env_ignore_empty=True)

    model_timeout: float = Field(300, gt=0)
    prices: dict[str, Price] = {}


class Models:
    def __init__(self) -> None:
        self._settings = ModelSettings()
        self._secrets = Secrets(os.environ)
        self._direct, self._lite = direct.Direct(), Lite()
        self._limiters: defaultdict[str, RateLimiter] = defaultdict(RateLimiter)
        self.windows = LearnedWindows()
        self.dialects = Dialects()
        self._checked: set[str] = set()
        self._calls_in_flight: dict[object, tuple[str, str]] = {}

    async def aclose(self) -> None:
        await self._direct.aclose()

    async def check(self, model: str) -> None:
        """Raise FatalProviderError if settings are missing. Makes no request."""
        if model not in self._checked:
            await self._transport(model).check(model)
            self._checked.add(model)

    async def has_price(self, model: str) -> bool:
        return model in self._settings.prices or await asyncio.to_thread(listed_price, model) is not None

    async def complete(
        self, call: Call, patience: float, extend_deadline: Callable[[float], None] = lambda _: None
    ) -> Reply:
        """Call the model, waiting out rate limits and outages. Pass the seconds lost to `extend_deadline`."""
        await self.check(call.model)
        token = object()
        self._calls_in_flight[token] = get_contextvars().get("execution", ""), call.model
        request, probe = partial(self._send_once, call), partial(self._probe, call, extend_deadline)
        try:
            return await self._limiters[call.model].send(request, patience, extend_deadline, MAX_LONE_FAILURES, probe)
        except RequestKeepsFailing as error:
            raise ModelError(f"{call.model} {error}") from None
        except ServerDown as error:
            raise FatalProviderError(f"{call.model} {error}") from None
        finally:
            del self._calls_in_flight[token]

    def waits(self) -> dict[str, Wait]:
        """Give the rate limit or outage that each execution's calls are waiting for."""
        return {
            execution: wait.model_copy(update={"detail": f"{model}: {wait.detail}"})
            for execution, model in set(self._calls_in_flight.values())
            if (wait := self._limiters[model].wait)
        }

    async def _send_once(self, call: Call) -> Reply:
        try:
            return await self._send_traced(call)
        except RequestFailed as refusal:
            refusal.message = shorten(self._secrets.mask(refusal.message), 1000)
            self._raise_if_final(call.model, refusal.status, refusal.message)
            raise

    async def _send_traced(self, call: Call) -> Reply:
        with traces.span("model") as note:
            note({"gen_ai.request.model": call.model})
            sent_at = monotonic()
            try:
                body = await self._send(call)
            except RequestFailed as refusal:
                note({"http.response.status_code": refusal.status})
                if metrics.meters:
                    metrics.meters.model_refused(call.model, refusal.status)
                raise
            seconds = monotonic() - sent_at
            self._limiters[call.model].answered()  # The server is up, even if parsing fails below.
            reply = read_completion(body, self._settings.prices.get(call.model), listed_price(call.model))
            usage = reply.usage
            note({"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens})
            if metrics.meters:
                metrics.meters.model_answered(call.model, seconds, usage)
            return reply

    async def _probe(self, call: Call, extend_deadline: Callable[[float], None]) -> None:
        """Send a trivial prompt, to tell an outage from an HTTP 500 that only `call` causes."""
        system = [message for message in call.messages[:1] if message["role"] == "system"]
        extend_deadline(PROBE_SECONDS)
        with suppress(RequestFailed, ModelError, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                await self._send(replace(call, messages=[*system, {"role": "user", "content": "Are you there?"}]))
            self._limiters[call.model].answered()

    def _transport(self, model: str) -> direct.Direct | Lite:
        return self._direct if direct.handles(model) else self._lite

    async def _send(self, call: Call) -> object:
        try:
            async with asyncio.timeout(self._settings.model_timeout):
                return await self._transport(call.model).send(call)
        except TimeoutError:
            raise RequestFailed(f"no reply in {self._settings.model_timeout:g} seconds (JURAT_MODEL_TIMEOUT)") from None

    def _raise_if_final(self, model: str, status: int, message: str) -> None:
        client_error = 400 <= status < 500
        names = partial(self._transport(model).setting_names, model)
        if status == 402 or (client_error and _QUOTA.search(message)):
            raise FatalProviderError(f"the quota for {model} is spent: top up the account of {names()}. {message}")
        if status in (401, 403) or (client_error and _WRONG_KEY.search(message)):
            raise FatalProviderError(f"{model} refused the key: check {names()}. {message}")
        if status == 404 or 300 <= status < 400 or (client_error and _UNKNOWN_MODEL.search(message)):
            raise FatalProviderError(f"the model {model} is unknown: check its name, and {names()}. {message}")
        if status == 413 or (status and _TOO_LONG.search(message)):
            raise too_long(message)
        if client_error and status not in (408, 409, 429):
            raise ModelError(f"{model} refused the request: {message}")
