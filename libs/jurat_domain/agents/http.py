from typing import Literal

from jurat_domain.agents.base import AgentBase


class HttpAgent(AgentBase):
    kind: Literal["http"]
