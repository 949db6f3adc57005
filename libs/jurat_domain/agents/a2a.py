"""The `a2a` kind of agent."""

from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import AgentBase
from jurat_domain.agents.http import Headers
from jurat_domain.base import Name, Url


class A2aAgent(AgentBase):
    """An agent that speaks the Agent2Agent protocol."""

    kind: Literal["a2a"]
    url: Url = Field(description="The agent's base URL, or its card's URL ending in .json.")
    headers: Headers = {}
    card_version: Name | None = Field(
        None, description="The version that the card must state. Applying a project fills it in."
    )

    @property
    def card_url(self) -> str:
        path, mark, query = self.url.partition("?")
        return self.url if path.endswith(".json") else f"{path.rstrip('/')}/.well-known/agent-card.json{mark}{query}"
