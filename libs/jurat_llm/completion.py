"""Reading a chat completion."""

import re

from pydantic import BaseModel, Field, ValidationError

from jurat_domain.usage import Usage
from jurat_llm.call import ModelError, Reply
from jurat_llm.prices import Price

_THINKING = re.compile(r"\A\s*<think>(.*?)(?:</think>|\Z)", re.DOTALL)


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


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
    if thinking := _THINKING.match(text):
        reasoning, text = thinking[1].strip(), text[thinking.end() :].lstrip()
    usage = Usage(
        input_tokens=used.prompt_tokens or 0,
        output_tokens=used.completion_tokens or 0,
        cached_tokens=(used.prompt_tokens_details or _Details()).cached_tokens or 0,
        cost=used.cost,
    )
    if usage.tokens and (price := own_price or (listed_price if used.cost is None else None)):
        usage.cost = price.of(usage)
    return Reply(text, reasoning, completion.choices[0].finish_reason == "length", usage)
