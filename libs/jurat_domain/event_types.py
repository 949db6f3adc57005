"""Declares events, and upgrades those of earlier versions."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, TypeVar

from jurat_domain.base import Model

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
"""Converts event data from version n to n + 1."""


class Declaration(NamedTuple):
    subjects: tuple[str, ...]
    """What follows `jurat.events.`, with event fields in braces: `agent.{agent.id}`."""
    writers: list[str]
    for_admins: bool
    upgrades: Sequence[Upgrade]

    @property
    def version(self) -> int:
        return len(self.upgrades) + 1


class Event(Model):
    declaration: ClassVar[Declaration]

    at: datetime

    @classmethod
    def type_name(cls, version: int | None = None) -> str:
        return f"jurat.{cls.__name__}.v{version or cls.declaration.version}"

    def subject_template(self) -> str:
        return self.declaration.subjects[0]


class EventType(NamedTuple):
    kind: type[Event]
    version: int

    def upgrade(self, data: dict[str, Any]) -> dict[str, Any]:
        for step in self.kind.declaration.upgrades[self.version - 1 :]:
            data = step(data)
        return data


E = TypeVar("E", bound=type[Event])

EVENTS: list[type[Event]] = []
TYPES: dict[str, EventType] = {}
"""Every readable version, by a name such as `jurat.RunStarted.v1`. Filled on import of `jurat_domain.events`."""


def declare(
    *subjects: str, writers: str, for_admins: bool = False, upgrades: Sequence[Upgrade] = ()
) -> Callable[[E], E]:
    """Register an event class, from which NATS permissions, feed filters and the AsyncAPI document are derived.

    To add a field that older releases can ignore, give it a default. For any other change, append to `upgrades`.
    That raises the event's version. A replica that does not know the version hands the event back to its queue.
    """

    def register(kind: E) -> E:
        kind.declaration = Declaration(subjects, writers.split(), for_admins, upgrades)
        EVENTS.append(kind)
        for version in range(1, kind.declaration.version + 1):
            TYPES[kind.type_name(version)] = EventType(kind, version)
        return kind

    return register
