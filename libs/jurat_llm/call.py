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
    last_input_tokens: int = 0
    """What the provider counted for the previous call of this conversation, if any."""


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
    check_usage: Usage = field(default_factory=Usage)
    """Spent on checking that the server read the whole prompt."""

    @property
    def is_cut_off(self) -> bool:
        return self.fault is not None and "cut off" in self.fault.message


class ModelError(Exception):
    """A model call failed."""


class BadRequest(ModelError):
    """The provider refused the request for a reason that Jurat does not recognise."""


class NotACompletion(ModelError):
    """The server answered with something other than a chat completion."""


class NoAnswer(ModelError):
    """This request failed or timed out again and again, while the server answered others."""


class RequestRefused(ModelError):
    """Sending this request again will not help. Other requests may work."""


class TooLong(RequestRefused):
    """The input does not fit the model. `window` and `counted` are in the provider's tokens, if it gave them."""

    def __init__(self, message: str, window: int | None = None, counted: int | None = None) -> None:
        super().__init__(message)
        self.window = window
        self.counted = counted
        self.usage = Usage()
        """Spent before the error showed."""


class WindowTooSmall(TooLong):
    """The server cut the prompt, or would have, because of the window that it runs the model with."""


class FatalProviderError(ModelError):
    """No call will work until a person acts: a wrong key, an unknown model, a spent quota, a long outage."""


class Outage(FatalProviderError):
    """The provider has answered nobody for longer than the caller's patience."""


class ParameterRefused(FatalProviderError):
    """The model does not take one of the parameters. `parameter` is None if the provider does not say which."""

    def __init__(self, message: str, parameter: str | None) -> None:
        super().__init__(message)
        self.parameter = parameter


@dataclass(eq=False)
class RequestFailed(Exception):
    """A server sent an error status, or no response at all (status 0)."""

    message: str
    status: int = 0
    retry_after: float = 0
    timed_out: bool = False
    too_long: bool = False
    """Set if LiteLLM recognised that the input exceeds the window."""
