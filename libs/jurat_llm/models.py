"""Calling a model. This is the one layer that retries."""

import asyncio
import os
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from time import monotonic

from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict
from structlog.contextvars import get_contextvars

from jurat_domain.secrets import Secrets
from jurat_domain.text import shorten
from jurat_domain.waiting import Wait
from jurat_llm import direct
from jurat_llm.call import Call, FatalProviderError, ModelError, Refused, Reply, TooLong
from jurat_llm.completion import read_completion
from jurat_llm.gate import Gate, seconds_in
from jurat_llm.lite import Lite
from jurat_llm.prices import Price, listed_price
from jurat_telemetry import metrics, traces

PROBE_SECONDS = 10
MAX_LONE_FAILURES = 6
"""How often a call may fail while the model answers others, before the call itself is taken to be the cause."""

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
        self._gates: defaultdict[str, Gate] = defaultdict(Gate)
        self._checked: set[str] = set()
        self._callers: dict[object, tuple[str, str]] = {}

    async def aclose(self) -> None:
        await self._direct.aclose()

    async def check(self, model: str) -> None:
        """Raise FatalProviderError if the model's settings are missing. No call is made."""
        if model not in self._checked:
            await self._transport(model).check(model)
            self._checked.add(model)

    def has_price(self, model: str) -> bool:
        return model in self._settings.prices or listed_price(model) is not None

    async def complete(self, call: Call, patience: float, lose: Callable[[float], None] = lambda _: None) -> Reply:
        """Outlast rate limits and outages. `lose` is told of the seconds that they cost."""
        await self.check(call.model)
        self._callers[ticket := object()] = get_contextvars().get("execution", ""), call.model
        try:
            return await self._complete(call, patience, lose)
        finally:
            del self._callers[ticket]

    def waits(self) -> dict[str, Wait]:
        """The trouble that calls are waiting out right now, by the execution that they work for."""
        return {
            execution: wait.model_copy(update={"detail": f"{model}: {wait.detail}"})
            for execution, model in set(self._callers.values())
            if (wait := self._gates[model].wait)
        }

    async def _complete(self, call: Call, patience: float, lose: Callable[[float], None]) -> Reply:
        gate, began, lone_failures = self._gates[call.model], monotonic(), 0
        failed_at, again_at = float("inf"), began
        while await gate.enter(began, patience, lose, again_at):
            sent_at = monotonic()
            try:
                reply = await self._ask(call, gate)
            except Refused as refusal:
                trouble = shorten(self._secrets.mask(str(refusal)), 1000)
                self._raise_if_final(call.model, refusal.status, trouble)
                again_at = gate.refused(sent_at, refusal.status == 429, trouble, seconds_in(refusal.retry_after))
                lose(monotonic() - sent_at)
                if refusal.status == 500 and gate.answered_at < failed_at < sent_at:
                    await self._probe(call, gate, lose)
                if refusal.status != 429 and gate.answered_at > failed_at:
                    lone_failures += 1
                if lone_failures >= MAX_LONE_FAILURES:
                    raise ModelError(f"{call.model} keeps failing on this request: {trouble}") from None
                failed_at = monotonic()
            else:
                return reply
        raise FatalProviderError(f"{call.model} has not answered for {patience:g} seconds: {gate.trouble}")

    async def _ask(self, call: Call, gate: Gate) -> Reply:
        with traces.span("model") as note:
            note({"gen_ai.request.model": call.model})
            sent_at = monotonic()
            try:
                body = await self._send(call)
            except Refused as refusal:
                note({"http.response.status_code": refusal.status})
                if metrics.meters:
                    metrics.meters.model_refused(call.model, refusal.status)
                raise
            seconds = monotonic() - sent_at
            gate.answered()
            reply = read_completion(body, self._settings.prices.get(call.model), listed_price(call.model))
            usage = reply.usage
            note({"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens})
            if metrics.meters:
                metrics.meters.model_answered(call.model, seconds, usage)
            return reply

    async def _probe(self, call: Call, gate: Gate, lose: Callable[[float], None]) -> None:
        """HTTP 500 may be an outage, or this one request. The same call without its content tells which."""
        system = [message for message in call.messages[:1] if message["role"] == "system"]
        lose(PROBE_SECONDS)
        with suppress(Refused, ModelError, TimeoutError):
            async with asyncio.timeout(PROBE_SECONDS):
                await self._send(replace(call, messages=[*system, {"role": "user", "content": "Are you there?"}]))
            gate.answered()

    def _transport(self, model: str) -> direct.Direct | Lite:
        return self._direct if direct.handles(model) else self._lite

    async def _send(self, call: Call) -> object:
        try:
            async with asyncio.timeout(self._settings.model_timeout):
                return await self._transport(call.model).send(call)
        except TimeoutError:
            raise Refused(0, f"no reply in {self._settings.model_timeout:g} seconds (JURAT_MODEL_TIMEOUT)") from None

    def _raise_if_final(self, model: str, status: int, trouble: str) -> None:
        client_error = 400 <= status < 500
        if status == 402 or (client_error and _QUOTA.search(trouble)):
            raise FatalProviderError(
                f"the quota for {model} is spent: top up the account of {self._names(model)}. {trouble}"
            )
        if status in (401, 403) or (client_error and _WRONG_KEY.search(trouble)):
            raise FatalProviderError(f"{model} refused the key: check {self._names(model)}. {trouble}")
        if status == 404 or 300 <= status < 400 or (client_error and _UNKNOWN_MODEL.search(trouble)):
            raise FatalProviderError(
                f"the model {model} is unknown: check its name, and {self._names(model)}. {trouble}"
            )
        if status == 413 or (status and _TOO_LONG.search(trouble)):
            raise TooLong(trouble)
        if client_error and status not in (408, 409, 429):
            raise ModelError(f"{model} refused the request: {trouble}")

    def _names(self, model: str) -> str:
        return self._transport(model).settings(model)
