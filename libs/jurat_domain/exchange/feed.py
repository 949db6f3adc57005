"""The event feed: the event log as pages of CloudEvents, for other systems to read."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from jurat_domain.base import DEFAULT_PROJECT, Model
from jurat_domain.events import TYPES, Event, EventsErased, KeySaved
from jurat_domain.limits import MAX_PAGE
from jurat_domain.pages import ExecutionId
from jurat_domain.refusals import Refusal, suggestion
from jurat_domain.stored import read_stored

FOR_ADMINS = frozenset(name for name, type_ in TYPES.items() if type_.kind.declaration.for_admins)
OF_THE_SERVER = frozenset(name for name, type_ in TYPES.items() if type_.kind in (KeySaved, EventsErased))
"""Events that belong to no project. They are stored in the default one."""
CURSOR = r"^([0-9]{1,18}|now)$"
PAGE_BYTES = 4_000_000


def _known(name: str) -> str:
    if name not in TYPES:
        raise ValueError(f"is not a type of event{suggestion(name[:80], TYPES)}")
    return name


EventType = Annotated[str, AfterValidator(_known), Field(json_schema_extra={"enum": [*TYPES]})]


class FeedQuery(Model):
    cursor: str = Field("0", pattern=CURSOR, description="Events after this one. `now` leaves out the past.")
    type: list[EventType] = Field([], max_length=100, description="Only events of these types. Repeatable.")
    execution: ExecutionId | None = Field(None, description="Only the events of this execution and its runs.")
    limit: int = Field(100, ge=1, le=MAX_PAGE)
    wait: float = Field(0, ge=0, le=20, description="Seconds to wait if there is no event yet.")


class FeedEvent(Model):
    specversion: Literal["1.0"]
    id: str
    source: str
    type: str
    time: datetime
    datacontenttype: str
    project: str = DEFAULT_PROJECT
    cursor: str = Field(description="Resumes after this event.")
    dataref: str | None = Field(
        None,
        description="Present only if the large fields of `data` are no longer stored.",
        exclude_if=lambda value: value is None,
    )
    data: dict[str, Any]

    def typed(self) -> Event:
        """Read `data` as its class in `jurat_domain.events`."""
        if self.type not in TYPES:
            raise Refusal(f"{self.type} is newer than this client: read its `data`, or upgrade")
        return read_stored(TYPES[self.type].kind, TYPES[self.type].upgrade(self.data))


class FeedPage(Model):
    data: list[FeedEvent]
    next_cursor: str = Field(description="Pass it as `cursor`, now or later.")
    at_end: bool = Field(description="Whether the page reaches the present end of the log.")
