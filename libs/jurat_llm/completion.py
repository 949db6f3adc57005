"""Reading a chat completion."""

import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

from pydantic import BaseModel, Field, JsonValue, ValidationError

from jurat_domain.replies import split_reasoning, stop_fault
from jurat_domain.text import parse_json
from jurat_domain.usage import Usage
from jurat_llm.call import Message, ModelError, Reply, ToolRequest
from jurat_llm.prices import Price

# Providers refuse a tool's result, or lose their thread, unless the thinking behind the call comes back with it.
_SENT_BACK = {
    "thinking_blocks",
    "reasoning_content",
    "reasoning_details",
    "reasoning_items",
    "provider_specific_fields",
}


class _Part(BaseModel):
    text: str = ""


class _Function(BaseModel):
    name: str | None = None
    arguments: JsonValue = None


class _ToolCall(BaseModel, extra="allow"):
    id: str | None = None
    function: _Function = Field(default_factory=_Function)

    def request(self) -> ToolRequest:
        given = self.function.arguments
        written = given if isinstance(given, str) else json.dumps({} if given is None else given)
        arguments: dict[str, Any] | str = written
        with suppress(ValueError):
            if isinstance(parsed := parse_json(written.strip() or "{}"), dict):
                arguments = parsed
        return ToolRequest(self.id or f"call_{uuid4().hex[:24]}", self.function.name or "unnamed", arguments)

    def repeated(self, request: ToolRequest) -> Message:
        # Providers refuse a conversation that holds broken arguments, even their own.
        arguments = json.dumps(request.arguments if isinstance(request.arguments, dict) else {}, ensure_ascii=False)
        signed = self.model_dump(include={"extra_content", "provider_specific_fields"}, exclude_none=True)
        return {
            "id": request.id,
            "type": "function",
            "function": {"name": request.name, "arguments": arguments},
        } | signed


class _Message(BaseModel, extra="allow"):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    tool_calls: list[_ToolCall] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    provider_specific_fields: dict[str, Any] | None = None

    @property
    def stop_reason(self) -> str:
        """LiteLLM reports a provider's `error` as `stop`, and keeps the true reason aside."""
        native = (self.provider_specific_fields or {}).get("native_finish_reason")
        return str(native) if native and self.finish_reason == "stop" else self.finish_reason or ""


class _Details(BaseModel):
    cached_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    cost: float | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_completion(body: object, own_price: Price | None, listed_price: Price | None) -> Reply:
    try:
        completion = _Completion.model_validate(body)
    except ValidationError:
        raise ModelError(f"the provider's answer is not a chat completion: {str(body)[:300]}") from None
    message, used = completion.choices[0].message, completion.usage or _Usage()
    content = message.content or message.refusal or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    reasoning = message.reasoning_content or message.reasoning or ""
    thought, text = split_reasoning(text)
    reasoning = thought or reasoning
    usage = Usage(
        input_tokens=used.prompt_tokens or 0,
        output_tokens=used.completion_tokens or 0,
        cached_tokens=(used.prompt_tokens_details or _Details()).cached_tokens or 0,
        cost=used.cost,
    )
    if usage.tokens and (price := own_price or (listed_price if used.cost is None else None)):
        usage.cost = price.of(usage)
    repeated: Message = {"role": "assistant", "content": text}
    calls = [(call, call.request()) for call in message.tool_calls or []]
    if calls:
        repeated |= message.model_dump(include=_SENT_BACK, exclude_none=True)
        repeated |= {"content": text or None, "tool_calls": [call.repeated(request) for call, request in calls]}
    fault = stop_fault(completion.choices[0].stop_reason, has_text=bool(text.strip()))
    return Reply(text, reasoning, fault, usage, [request for _, request in calls], repeated)
