"""A model call, its reply, and the ways it fails."""

from dataclasses import dataclass, field
from typing import Any

from jurat_domain.replies import Fault
from jurat_domain.usage import Usage

Message = dict[str, Any]
"""In the OpenAI chat format, which every transport speaks."""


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
    """What the model wrote, if that is not a JSON object."""


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    reasoning: str
    fault: Fault | None
    """Set if the reply was cut off or blocked."""
    usage: Usage
    tool_requests: list[ToolRequest]
    message: Message
    """The reply as the next call must repeat it."""


class ModelError(Exception):
    """This call failed. Others may not."""


class TooLong(ModelError):
    """The input does not fit the model."""


class FatalProviderError(ModelError):
    """No call will work until a person acts: a wrong key, an unknown model, a spent quota, a long outage."""


class Refused(Exception):
    """What a transport raises when it gets no completion. A status of 0 stands for no answer at all."""

    def __init__(self, status: int, message: str, retry_after: str = "") -> None:
        super().__init__(f"HTTP {status}: {message}" if status else message)
        self.status = status
        self.retry_after = retry_after
