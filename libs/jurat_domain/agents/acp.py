from typing import Literal

from jurat_domain.agents.base import AgentBase


class AcpAgent(AgentBase):
    kind: Literal["acp"]
