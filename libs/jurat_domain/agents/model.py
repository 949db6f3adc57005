from typing import Literal

from pydantic import Field, field_validator

from jurat_domain.agents.base import AgentBase
from jurat_domain.base import JsonObject, ModelName, Text

# Endpoints and keys are the operator's settings, so a definition may only tune the sampling.
PARAMETERS = (
    "frequency_penalty",
    "max_completion_tokens",
    "max_tokens",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "temperature",
    "top_p",
)


class ModelAgent(AgentBase):
    """A model with a system prompt."""

    kind: Literal["model"]
    model: ModelName = Field(description="As LiteLLM names it: provider/model.")
    system: Text | None = None
    parameters: JsonObject = Field({}, description=f"Any of: {', '.join(PARAMETERS)}.")

    @field_validator("parameters")
    @classmethod
    def _known(cls, parameters: JsonObject) -> JsonObject:
        if unknown := parameters.keys() - PARAMETERS:
            raise ValueError(f"unknown key '{min(unknown)}'; choose from {', '.join(PARAMETERS)}")
        for name in parameters.keys() - {"reasoning_effort", "response_format", "stop"}:
            if type(parameters[name]) not in (int, float):
                raise ValueError(f"{name} should be a number")
        return parameters
