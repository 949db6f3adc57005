from typing import Literal

from jurat_domain.agents.base import AgentBase


class CodingAgent(AgentBase):
    kind: Literal["claude-code", "codex"]
