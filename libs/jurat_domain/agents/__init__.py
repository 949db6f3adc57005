"""The kinds of agent. To add one, write its module, list it in KINDS, and give the runner a driver."""

from typing import TYPE_CHECKING, Annotated, Union

from pydantic import Discriminator, Tag

from jurat_domain.agents.a2a import A2aAgent
from jurat_domain.agents.acp import AcpAgent
from jurat_domain.agents.base import AgentBase
from jurat_domain.agents.coding import CodingAgent
from jurat_domain.agents.command import CommandAgent
from jurat_domain.agents.external import ExternalAgent
from jurat_domain.agents.http import HttpAgent
from jurat_domain.agents.model import ModelAgent
from jurat_domain.agents.python import PythonAgent

KINDS: dict[str, type[AgentBase]] = {
    "model": ModelAgent,
    "command": CommandAgent,
    "python": PythonAgent,
    "http": HttpAgent,
    "claude-code": CodingAgent,
    "codex": CodingAgent,
    "acp": AcpAgent,
    "a2a": A2aAgent,
    "external": ExternalAgent,
}


def _tag(agent: object) -> str | None:
    kind = KINDS.get(str(agent.get("kind") if isinstance(agent, dict) else getattr(agent, "kind", None)))
    return f"<{kind.__name__}>" if kind else None


if TYPE_CHECKING:
    Agent = AgentBase
else:
    Agent = Annotated[
        Union[*(Annotated[kind, Tag(f"<{kind.__name__}>")] for kind in dict.fromkeys(KINDS.values()))],
        Discriminator(_tag, custom_error_type="kind", custom_error_message=f"needs a kind: {', '.join(KINDS)}"),
    ]
