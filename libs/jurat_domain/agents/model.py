"""The `model` kind of agent."""

from typing import Literal

from pydantic import Field, field_validator

from jurat_domain.agents.base import AgentBase, Commands
from jurat_domain.agents.canned import CannedTool
from jurat_domain.agents.mcp import McpServers, server_commands
from jurat_domain.base import JsonObject, ModelName, Text, require_unique
from jurat_domain.model_parameters import AGENT_PARAMETERS, check_parameters
from jurat_domain.program import Program


class ModelAgent(AgentBase):
    """A model with a system prompt, and perhaps tools."""

    kind: Literal["model"]
    model: ModelName = Field(description="As LiteLLM names it: provider/model.")
    system: Text | None = None
    parameters: JsonObject = Field({}, description=f"Any of: {', '.join(AGENT_PARAMETERS)}.")
    tools: list[CannedTool] = Field([], max_length=128)
    mcp_servers: McpServers = {}
    max_turns: int = Field(20, ge=1, le=1000, description="The most model calls for one message of the user.")

    def programs(self) -> list[Program]:
        return [*self.mcp_servers.values()]

    def commands(self) -> Commands:
        return server_commands(self.mcp_servers)

    @field_validator("tools")
    @classmethod
    def _distinct(cls, tools: list[CannedTool]) -> list[CannedTool]:
        require_unique("tools", (tool.name for tool in tools))
        return tools

    @field_validator("parameters")
    @classmethod
    def _known(cls, parameters: JsonObject) -> JsonObject:
        return check_parameters(parameters, AGENT_PARAMETERS)
