from typing import Literal

from pydantic import Field

from jurat_domain.agents.base import AgentBase
from jurat_domain.agents.http import Headers, Url
from jurat_domain.base import Name


class A2aAgent(AgentBase):
    """An agent that speaks the Agent2Agent protocol."""

    kind: Literal["a2a"]
    url: Url = Field(description="The agent's base address, or that of its card if that ends in .json.")
    headers: Headers = Field({}, description="Values may hold ${secret:NAME}.")
    card_version: Name | None = Field(
        None, description="The version that its card must state. Applying a project file fills it in from the card."
    )

    @property
    def card_url(self) -> str:
        path, mark, query = self.url.partition("?")
        return self.url if path.endswith(".json") else f"{path.rstrip('/')}/.well-known/agent-card.json{mark}{query}"
