"""Defines the model calls of an attempt, as the gateway saw them."""

from dataclasses import dataclass, field
from time import monotonic
from typing import Literal, NamedTuple

from jurat_domain.record import Transcript
from jurat_domain.usage import Usage
from jurat_runner.attempt import Ended
from jurat_runner.gateway.backlog import Backlog
from jurat_runner.gateway.requests import Fingerprint, History


@dataclass(eq=False)
class Exchange:
    turn: int = 0
    began: float = field(default_factory=monotonic)
    history: History = field(default_factory=History)
    reply: Transcript = field(default_factory=Transcript)
    reply_id: str = ""
    is_answered: bool = False
    """Whether the provider sent a whole reply in time."""
    is_delivered: bool = False
    """Whether the program was still there when the reply began."""
    fault: Ended | None = None
    """How the run ends unless a retry makes up for this call. Never the agent's own fault."""


class Event(NamedTuple):
    kind: Literal["request", "reply"]
    turn: int
    exchange: Exchange


@dataclass
class Seen:
    events: list[Event] = field(default_factory=list)
    backlog: Backlog = field(default_factory=Backlog)
    """The reading that the events still wait for. `usage` does not wait."""
    usage: Usage = field(default_factory=Usage)
    usage_is_partial: bool = False
    size: int = 0
    """The characters of the steps that are kept."""
    answered_items: set[Fingerprint] = field(default_factory=set)
    failed: list[Exchange] = field(default_factory=list)
    """The calls that wait for a successful retry."""
    stalled_seconds: float = 0
    """For how long the provider had sent nothing when the time limit ended a call."""
    excused_until: float = 0
    """The end of the last wait for the provider that was taken off the agent's time."""

    @property
    def has_steps(self) -> bool:
        return any(event.exchange.reply.record for event in self.events)

    def exchanges(self, turn: int | None = None) -> list[Exchange]:
        return [event.exchange for event in self.events if event.kind == "request" and turn in (None, event.turn)]
