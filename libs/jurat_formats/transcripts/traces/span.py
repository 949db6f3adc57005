"""Defines a span, and reads the messages in its input and output."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from jurat_domain.record import ToolCall
from jurat_domain.usage import Usage
from jurat_formats.transcripts import conversation, langchain
from jurat_formats.transcripts.fields import mapping
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import NO_USAGE, Items
from jurat_formats.transcripts.steps import BLANK, said
from jurat_formats.transcripts.values import decoded

Kind = Literal["model", "tool", "agent", "retriever", "other"]


class LongText(NamedTuple):
    key: str
    value: str
    is_read: bool
    """False for a setting, and for a copy of what other attributes hold."""


@dataclass(eq=False)
class Span:
    trace: str
    id: str
    parent: str
    name: str
    kind: Kind
    start: int
    end: int
    error: str | None = None
    history: Items = field(default_factory=list)
    """The messages that a model was given."""
    output: Items | None = None
    """A model's reply, or a retriever's documents. None if it was not captured."""
    call: ToolCall | None = None
    given: object = None
    returned: object = None
    """`given` and `returned` are the raw input and output of a span that is not a model call."""
    usage: Usage = field(default_factory=Usage)
    stopped_at_calls: bool = False
    """Whether its stop reason is that the model asked for tools."""
    rest: Items = field(default_factory=list)
    losses: Items = field(default_factory=list)
    """A fault for each thing that its sender hid or dropped."""
    longest: list[LongText] = field(default_factory=list)
    """Its longest attributes, which a limit on length would have cut."""


def read_messages(value: object, side: Literal["input", "output"]) -> Items:
    """Read a model's input or output: text, messages, or a request or response that holds them."""
    return [item for item in _read_messages(value, side) if item is not NO_USAGE]  # The span has their usage.


def _read_messages(value: object, side: Literal["input", "output"]) -> Items:
    role = "user" if side == "input" else "assistant"
    parsed = decoded(value)
    entries = [parsed] if isinstance(parsed, dict) else parsed
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        return [*(said("user", value) if side == "input" else said("message", value) or [BLANK])]
    for entry in entries:
        if ("parts" in entry or "tool_calls" in entry) and not conversation.is_item(entry):
            entry.setdefault("role", role)
    if is_message_list(entries):
        return [item for entry in entries for item in read_message(entry)]
    whole = {"messages": entries}
    if not conversation.recognises(whole):
        return [*said("user" if side == "input" else "message", value)]
    return [item for run in conversation.read([whole]) for item in run.items] + leftovers(whole)


def is_message_list(value: object) -> bool:
    """Whether it is the usual list of chat messages, which needs no search for an envelope."""
    if not isinstance(value, list) or not value:
        return False
    return all("role" in mapping(entry) and conversation.is_item(entry) for entry in value)


def read_langchain_message(returned: object) -> Items:
    value = mapping(decoded(returned))
    message = mapping(value.get("output")) if value.keys() == {"output"} else value
    return read_message(message) if langchain.is_message(message) else []
