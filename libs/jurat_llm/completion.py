"""Parses a chat completion into a Reply."""

import json
from contextlib import suppress
from typing import Any
from uuid import uuid4

from pydantic import AliasPath, BaseModel, Field, JsonValue, ValidationError

from jurat_domain.replies import split_reasoning, stop_fault
from jurat_domain.text import parse_json
from jurat_domain.usage import Usage
from jurat_llm.call import Message, NotACompletion, Reply, ToolRequest
from jurat_llm.prices import Price

# Resent with tool calls. Without these fields, providers refuse the tool's result or lose context.
_REASONING_FIELDS = {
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
        given = "" if self.function.arguments is None else self.function.arguments
        written = given if isinstance(given, str) else json.dumps(given)
        arguments: dict[str, Any] | str = written
        with suppress(ValueError):
            if isinstance(parsed := parse_json(written.strip() or "{}"), dict):
                arguments = parsed
        return ToolRequest(self.id or f"call_{uuid4().hex[:24]}", self.function.name or "unnamed", arguments)

    def to_resend(self, request: ToolRequest) -> Message:
        # Replace broken arguments with {}, or the provider refuses the next call.
        arguments = json.dumps(request.arguments if isinstance(request.arguments, dict) else {}, ensure_ascii=False)
        signatures = self.model_dump(include={"extra_content", "provider_specific_fields"}, exclude_none=True)
        function = {"name": request.name, "arguments": arguments}
        return {"id": request.id, "type": "function", "function": function, **signatures}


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
        """Recover the provider's reason, such as `error`, if LiteLLM has replaced it with `stop`."""
        native = (self.provider_specific_fields or {}).get("native_finish_reason")
        return str(native) if native and self.finish_reason == "stop" else self.finish_reason or ""


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = Field(None, validation_alias=AliasPath("prompt_tokens_details", "cached_tokens"))
    cost: float | None = None


class _Completion(BaseModel):
    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


def read_completion(body: object, own_price: Price | None, listed_price: Price | None) -> Reply:
    try:
        completion = _Completion.model_validate(body)
    except ValidationError:
        raise NotACompletion(f"the provider's answer is not a chat completion: {str(body)[:300]}") from None
    message, used = completion.choices[0].message, completion.usage or _Usage()
    content = message.content or message.refusal or ""
    text = content if isinstance(content, str) else "".join(part.text for part in content)
    thought, text = split_reasoning(text)
    reasoning = thought or message.reasoning_content or message.reasoning or ""
    usage = Usage(
        input_tokens=used.prompt_tokens or 0,
        output_tokens=used.completion_tokens or 0,
        cached_tokens=used.cached_tokens or 0,
        cost=used.cost,
    )
    price = own_price or (listed_price if used.cost is None else None)
    if usage.tokens and price:
        usage.cost = price.of(usage)
    resent: Message = {"role": "assistant", "content": text}
    calls = [(call, call.request()) for call in message.tool_calls or []]
    if calls:
        resent |= message.model_dump(include=_REASONING_FIELDS, exclude_none=True)
        resent |= {"content": text or None, "tool_calls": [call.to_resend(request) for call, request in calls]}
    fault = stop_fault(completion.choices[0].stop_reason, has_text=bool(text.strip()))
    return Reply(text, reasoning, fault, usage, [request for _, request in calls], resent)
