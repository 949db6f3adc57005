"""The `external` kind of agent."""

from typing import Literal

from jurat_domain.agents.base import AgentBase


class ExternalAgent(AgentBase):
    """An agent that runs elsewhere. Its worker takes queued runs, and publishes what happened."""

    kind: Literal["external"]
