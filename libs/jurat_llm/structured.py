"""Asks a model for JSON of a given shape."""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from jurat_domain.refusals import Refusal
from jurat_domain.text import parse_json, shorten
from jurat_domain.usage import Usage
from jurat_llm.call import Call, FatalProviderError, Message, ModelError, Reply, TooLong
from jurat_llm.models import Models

M = TypeVar("M", bound=BaseModel)

TRIES = 3
_FENCED = re.compile(r"\A```(?:json)?(.*)```\Z", re.DOTALL | re.IGNORECASE)
_MIN_CONTEXT_TOKENS = 1024


@dataclass(frozen=True, slots=True)
class Prompt:
    system: str
    prefix: str
    """The text before the question. Set `cache_prefix` if other calls share it, so that it is cached."""
    question: str
    cache_prefix: bool = False

    def messages(self, model: str) -> list[Message]:
        content: str | list[Message] = f"{self.prefix}\n\n{self.question}" if self.prefix else self.question
        # Claude caches only marked text, and charges extra to store it.
        if self.cache_prefix and ("claude" in model.lower() or model.startswith("anthropic/")):
            marked = {"type": "text", "text": self.prefix, "cache_control": {"type": "ephemeral"}}
            content = [marked, {"type": "text", "text": self.question}]
        return [{"role": "system", "content": self.system}, {"role": "user", "content": content}]


@dataclass
class StructuredClient:
    models: Models
    model: str
    patience: float
    usage: Usage = field(default_factory=Usage)

    async def ask(self, prompt: Prompt, shape: type[M]) -> M:
        call = Call(self.model, prompt.messages(self.model), {"response_format": _response_format(shape)})
        tries_left = TRIES
        while True:
            try:
                reply = await self.models.complete(call, self.patience)
                self.usage += reply.usage
                _raise_if_truncated(prompt, reply)
                return _parse(reply, shape)
            except ModelError as error:
                tries_left -= 1
                if isinstance(error, TooLong | FatalProviderError) or not tries_left:
                    raise


@cache
def _response_format(shape: type[BaseModel]) -> dict[str, Any]:
    schema = _strict_schema(shape.model_json_schema())
    return {"type": "json_schema", "json_schema": {"name": shape.__name__.lower(), "strict": True, "schema": schema}}


def _strict_schema(schema: dict[str, Any]) -> dict[str, Any]:
    """Keep only the keywords that every provider's strict mode accepts. Pydantic checks the rest in the reply."""
    plain: dict[str, Any] = {key: schema[key] for key in ("type", "enum", "$ref") if key in schema}
    for key in ("properties", "$defs"):
        if key in schema:
            plain[key] = {name: _strict_schema(part) for name, part in schema[key].items()}
    if "items" in schema:
        plain["items"] = _strict_schema(schema["items"])
    if "anyOf" in schema:
        plain["anyOf"] = [_strict_schema(part) for part in schema["anyOf"]]
    if "properties" in schema:
        plain |= {"required": list(schema["properties"]), "additionalProperties": False}
    return plain


def _raise_if_truncated(prompt: Prompt, reply: Reply) -> None:
    """Raise TooLong if the server silently cut the prompt, as shown by far fewer input tokens than words."""
    read = reply.usage.input_tokens
    if read >= _MIN_CONTEXT_TOKENS and len(prompt.prefix) > 4 * read:
        words = sum(1 for _ in re.finditer(r"\w{1,12}", prompt.prefix))
        if words > 1.25 * read:
            raise TooLong(f"the model read only {read} tokens of about {words} words")


def _parse(reply: Reply, shape: type[M]) -> M:
    text = reply.text.strip()
    if reply.fault:
        raise ModelError(reply.fault.message)
    if not text:
        raise ModelError("the reply was empty")
    try:
        return shape.model_validate(parse_json(_FENCED.sub(r"\1", text)))
    except ValidationError as error:
        raise ModelError(f"the reply has the wrong shape: {Refusal.of(error.errors()).faults[0]}") from None
    except ValueError:
        raise ModelError(f"the reply is not JSON: {shorten(text, 200)}") from None
