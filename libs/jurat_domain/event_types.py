"""Declares events, and upgrades those of earlier versions."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, ClassVar, NamedTuple, TypeVar

from jurat_domain.base import Model

Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
"""Turns the data of one version into that of the next."""


class Declaration(NamedTuple):
    subjects: tuple[str, ...]
    """Templates of the subject after `jurat.events.`, which name the event's fields in braces."""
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
    """One version of one kind of event."""

    kind: type[Event]
    version: int

    def upgrade(self, data: dict[str, Any]) -> dict[str, Any]:
        for step in self.kind.declaration.upgrades[self.version - 1 :]:
            data = step(data)
        return data


E = TypeVar("E", bound=type[Event])

EVENTS: list[type[Event]] = []
TYPES: dict[str, EventType] = {}
"""By CloudEvents type, for every version that this release can read. `jurat_domain.events` fills both."""


def declare(
    *subjects: str, writers: str, for_admins: bool = False, upgrades: Sequence[Upgrade] = ()
) -> Callable[[E], E]:
    """Register an event. Bus rights, the feed's filters and the AsyncAPI document are derived from this.

    A field that an older release may ignore needs only a default. Any other change needs one more upgrade, which
    raises the version, so that older replicas leave the event to newer ones.
    """

    def register(kind: E) -> E:
        kind.declaration = Declaration(subjects, writers.split(), for_admins, upgrades)
        EVENTS.append(kind)
        for version in range(1, kind.declaration.version + 1):
            TYPES[kind.type_name(version)] = EventType(kind, version)
        return kind

    return register
