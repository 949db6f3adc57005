"""Defines a span, and reads the messages in its input and output."""

from dataclasses import dataclass, field
from typing import Literal

from jurat_domain.record import ToolCall
from jurat_domain.usage import Usage
from jurat_formats.transcripts import conversation, langchain
from jurat_formats.transcripts.fields import mapping
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items
from jurat_formats.transcripts.steps import BLANK, said
from jurat_formats.transcripts.values import decoded

Kind = Literal["model", "tool", "agent", "retriever", "other"]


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
    rest: Items = field(default_factory=list)


def read_messages(value: object, side: Literal["input", "output"]) -> Items:
    """Read a model's input or output: text, messages, or a request or response that holds them."""
    role = "user" if side == "input" else "assistant"
    parsed = decoded(value)
    entries = [parsed] if isinstance(parsed, dict) else parsed
    if not (isinstance(entries, list) and entries and all(isinstance(entry, dict) for entry in entries)):
        return [*(said("user", value) if side == "input" else said("message", value) or [BLANK])]
    for entry in entries:
        if ("parts" in entry or "tool_calls" in entry) and not conversation.is_item(entry):
            entry.setdefault("role", role)
    whole = {"messages": entries}
    if not conversation.recognises(whole):
        return [*said("user" if side == "input" else "message", value)]
    return [item for run in conversation.read([whole]) for item in run.items] + leftovers(whole)


def read_langchain_message(returned: object) -> Items:
    value = mapping(decoded(returned))
    message = mapping(value.get("output")) if value.keys() == {"output"} else value
    return read_message(message) if langchain.is_message(message) else []
