from typing import Literal

from jurat_domain.agents.base import AgentBase


class A2aAgent(AgentBase):
    kind: Literal["a2a"]
