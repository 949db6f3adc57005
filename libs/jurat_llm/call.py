"""Defines a model call, its reply and its errors."""

from dataclasses import dataclass, field
from typing import Any

from jurat_domain.replies import Fault
from jurat_domain.usage import Usage

Message = dict[str, Any]
"""In the OpenAI chat format."""


@dataclass(frozen=True, slots=True)
class Call:
    model: str
    messages: list[Message]
    parameters: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class ToolRequest:
    id: str
    name: str
    arguments: dict[str, Any] | str
    """The raw text, if the model wrote no JSON object."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str
    fault: Fault | None
    usage: Usage
    tool_requests: list[ToolRequest]
    message: Message
    """The assistant message to append to the conversation."""


class ModelError(Exception):
    """A model call failed."""


class RequestRefused(ModelError):
    """This request failed in a way that sending it again will not cure. Other requests may work."""


class TooLong(RequestRefused):
    """The input does not fit the model. `window` and `counted` are in the provider's tokens, if it gave them."""

    def __init__(self, message: str, window: int | None = None, counted: int | None = None) -> None:
        super().__init__(message)
        self.window = window
        self.counted = counted


class FatalProviderError(ModelError):
    """No call will work until a person acts: a wrong key, an unknown model, a spent quota, a long outage."""


class ParameterRefused(FatalProviderError):
    """The model does not take one of the request's parameters, or not with that value."""

    def __init__(self, message: str, parameter: str) -> None:
        super().__init__(message)
        self.parameter = parameter


@dataclass(eq=False)
class RequestFailed(Exception):
    """A server sent an error status, or no response at all (status 0)."""

    message: str
    status: int = 0
    retry_after: float = 0
