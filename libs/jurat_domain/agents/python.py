from typing import Literal

from jurat_domain.agents.base import AgentBase


class PythonAgent(AgentBase):
    kind: Literal["python"]
