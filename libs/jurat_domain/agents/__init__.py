"""The kinds of agent. A new kind is a file here, a line below, and a driver in the runner."""

from typing import Annotated

from pydantic import Discriminator, Tag

from jurat_domain.agents.command import CommandAgent
from jurat_domain.agents.external import ExternalAgent
from jurat_domain.agents.model import ModelAgent


def _kind(agent: object) -> str:
    return f"<{agent.get('kind') if isinstance(agent, dict) else getattr(agent, 'kind', None)}>"


Agent = Annotated[
    Annotated[ModelAgent, Tag("<model>")]
    | Annotated[CommandAgent, Tag("<command>")]
    | Annotated[ExternalAgent, Tag("<external>")],
    Discriminator(_kind, custom_error_type="kind", custom_error_message="needs a kind: model, command or external"),
]
