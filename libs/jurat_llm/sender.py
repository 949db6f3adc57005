"""Sends one request through the model's transport, with a time limit, a trace and metrics."""

import asyncio
import os
from dataclasses import replace
from time import monotonic

from jurat_domain.secrets import Secrets
from jurat_domain.text import shorten
from jurat_llm import direct
from jurat_llm.call import Call, ParameterRefused, Reply, RequestFailed
from jurat_llm.completion import read_completion
from jurat_llm.lite import Lite
from jurat_llm.model_list import is_openai_reasoner
from jurat_llm.prices import Price, listed_price
from jurat_llm.refusals import MAX_QUOTED, final_error
from jurat_telemetry import metrics, traces


class Sender:
    def __init__(self, prices: dict[str, Price]) -> None:
        self._prices = prices
        self._secrets = Secrets(os.environ)
        self._direct, self._lite = direct.Direct(), Lite()
        self._refuse_max_tokens: set[str] = set()

    async def aclose(self) -> None:
        await self._direct.aclose()

    async def check(self, model: str) -> None:
        await self._transport(model).check(model)

    async def send(self, call: Call, seconds: float) -> Reply:
        """Return the provider's reply. Raise RequestFailed if it may work later, and otherwise a ModelError."""
        if call.model in self._refuse_max_tokens or is_openai_reasoner(call.model):
            call = _with_max_completion_tokens(call)
        try:
            return await self._send_once(call, seconds)
        except ParameterRefused as error:
            if error.parameter != "max_tokens" or "max_completion_tokens" not in str(error):
                raise
        reply = await self._send_once(_with_max_completion_tokens(call), seconds)
        self._refuse_max_tokens.add(call.model)
        return reply

    async def _send_once(self, call: Call, seconds: float) -> Reply:
        try:
            return await self._send_traced(call, seconds)
        except RequestFailed as refusal:
            refusal.message = self._secrets.mask(refusal.message)
            if error := final_error(call, refusal, self._transport(call.model).setting_names(call.model)):
                raise error from None
            refusal.message = shorten(refusal.message, MAX_QUOTED)
            raise

    async def _send_traced(self, call: Call, seconds: float) -> Reply:
        with traces.span("model") as note:
            note({"gen_ai.request.model": call.model})
            sent_at = monotonic()
            try:
                body = await self._send_timed(call, seconds)
            except RequestFailed as refusal:
                note({"http.response.status_code": refusal.status})
                if metrics.meters:
                    metrics.meters.model_refused(call.model, refusal.status)
                raise
            took = monotonic() - sent_at
            reply = read_completion(body, self._prices.get(call.model), listed_price(call.model))
            usage = reply.usage
            note({"gen_ai.usage.input_tokens": usage.input_tokens, "gen_ai.usage.output_tokens": usage.output_tokens})
            if metrics.meters:
                metrics.meters.model_answered(call.model, took, usage)
            return reply

    async def _send_timed(self, call: Call, seconds: float) -> object:
        try:
            async with asyncio.timeout(seconds):
                return await self._transport(call.model).send(call)
        except TimeoutError:
            raise RequestFailed(f"no reply in {seconds:g} seconds (JURAT_MODEL_TIMEOUT)", timed_out=True) from None

    def _transport(self, model: str) -> direct.Direct | Lite:
        return self._direct if direct.handles(model) else self._lite


def _with_max_completion_tokens(call: Call) -> Call:
    """Give `max_tokens` the name that OpenAI's reasoning models require, as LiteLLM does for those that it knows."""
    parameters = dict(call.parameters)
    if "max_tokens" in parameters:
        parameters.setdefault("max_completion_tokens", parameters.pop("max_tokens"))
    return replace(call, parameters=parameters)
