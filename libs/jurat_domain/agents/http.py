"""The `http` kind of agent."""

import json
import re
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from jurat_domain.agents.base import AgentBase
from jurat_domain.base import JsonObject, Name, Url
from jurat_domain.program import Argument

PLACEHOLDER = re.compile(r"\{\{ *(\w+) *\}\}")
PLACEHOLDERS = ("prompt", "context", "messages", "run_id")

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]+$")]
Headers = Annotated[dict[HeaderName, Argument], Field(max_length=100, description="Values may hold ${secret:NAME}.")]


class HttpAgent(AgentBase):
    """An OpenAI-compatible chat endpoint or, with `body`, any endpoint that takes JSON."""

    kind: Literal["http"]
    url: Url
    headers: Headers = {}
    model: Name | None = Field(None, description="Sent to a chat endpoint.")
    stream: bool = Field(False, description="Ask a chat endpoint to stream. A stream is read whether asked for or not.")
    body: JsonObject | None = Field(
        None, description="The request, with {{prompt}}, {{context}}, {{messages}} and {{run_id}} in its values."
    )
    answer: Name | None = Field(
        None, description="The path to the text or transcript in the reply, or in each event: `data.items[0].text`."
    )

    @property
    def placeholders(self) -> set[str]:
        return set(PLACEHOLDER.findall(json.dumps(self.body))) if self.body is not None else {"messages"}

    @model_validator(mode="after")
    def _sends_the_prompt(self) -> Self:
        if unknown := self.placeholders.difference(PLACEHOLDERS):
            raise ValueError(f"body has the unknown placeholder '{min(unknown)}'; use {', '.join(PLACEHOLDERS)}")
        if self.placeholders.isdisjoint(("prompt", "messages")):
            raise ValueError("body needs {{prompt}} or {{messages}}")
        if self.body is not None and self.model:
            raise ValueError("body is the whole request, so model belongs in it")
        return self
