"""Writes and reads events as CloudEvents 1.0."""

import hashlib
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from pydantic_core import from_json, to_json

from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.events import TYPES, Event, ExecutionLaunched, ExperimentSaved
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.scenario_pages import Page, PagedScenarios, in_pages
from jurat_domain.stored import read_stored

INLINE_BYTES = 256 * 1024
_INLINE_FIELD_BYTES = 8 * 1024


class NewerEvent(Exception):
    """A later release wrote the event, so it must be left to a replica of that release."""


@dataclass(frozen=True, slots=True)
class Serialized:
    body: bytes
    blob: bytes = b""
    """The fields that are too large to go inline, as a JSON object."""
    dataref: str = ""
    pages: list[Page] = field(default_factory=list)
    """A long scenario list. The body holds only its digests."""


def is_newer_type(name: str) -> bool:
    return name not in TYPES and name.startswith("jurat.")


def has_blob(body: bytes) -> bool:
    return b'"dataref":' in body[: body.find(b'"data":')]


def serialize(event: Event, project: str = DEFAULT_PROJECT) -> Serialized:
    head = {
        "specversion": "1.0",
        "id": uuid4().hex,
        "source": "jurat",
        "type": event.type_name(),
        "time": event.at,
        "datacontenttype": "application/json",
        "project": project,
    }
    event, pages = _extract_scenario_pages(event)
    if pages:
        head["scenariopages"] = " ".join(page.digest for page in pages)
    data = event.__pydantic_serializer__.to_json(event, exclude_none=True)
    blob, dataref = b"", ""
    if len(data) > INLINE_BYTES:
        fields = {name: to_json(value, exclude_none=True) for name, value in event if value is not None}
        data = _json_object({name: value for name, value in fields.items() if len(value) <= _INLINE_FIELD_BYTES})
        blob = _json_object({name: value for name, value in fields.items() if len(value) > _INLINE_FIELD_BYTES})
        head["dataref"] = dataref = f"sha256:{hashlib.sha256(blob).hexdigest()}"
    return Serialized(b'%b,"data":%b}' % (to_json(head)[:-1], data), blob, dataref, pages)


def _json_object(fields: dict[str, bytes]) -> bytes:
    return b"{%b}" % b",".join(b'"%b":%b' % (name.encode(), value) for name, value in fields.items())


def _extract_scenario_pages(event: Event) -> tuple[Event, list[Page]]:
    if isinstance(event, ExperimentSaved):
        experiment, pages = _split(event.experiment)
        return event.model_copy(update={"experiment": experiment}), pages
    if isinstance(event, ExecutionLaunched):
        experiment, pages = _split(event.plan.experiment)
        return event.model_copy(update={"plan": event.plan.model_copy(update={"experiment": experiment})}), pages
    return event, []


def _split(experiment: ExperimentRevision) -> tuple[ExperimentRevision, list[Page]]:
    scenarios = in_pages(experiment.scenarios)
    if isinstance(scenarios, PagedScenarios):
        return experiment.model_copy(update={"scenarios": []}), scenarios.pages
    return experiment, []


class Envelope:
    """A parsed but unvalidated event. Raises NewerEvent for a later release's type, ValueError for a non-event."""

    __slots__ = ("data", "dataref", "id", "page_digests", "type")

    def __init__(self, body: bytes) -> None:
        try:
            fields = from_json(body)
            self.id: str = fields["id"]
            self.data: dict[str, Any] = {**fields["data"]}
            self.dataref: str | None = fields.get("dataref")
            self.page_digests: list[str] = fields.get("scenariopages", "").split()
            if is_newer_type(fields["type"]):
                raise NewerEvent(f"this release does not know {fields['type']}")
            self.type = TYPES[fields["type"]]
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"it is not an event: {error!r}") from None

    def open(self, blob: bytes = b"", scenarios: PagedScenarios | None = None) -> Event:
        # Cache only keys: cached string values would pin a large payload's memory after use.
        data = self.data | from_json(blob, cache_strings="keys") if blob else self.data
        if scenarios:
            put_scenarios(data, scenarios)
        return read_stored(self.type.kind, self.type.upgrade(data))


def put_scenarios(data: dict[str, Any], scenarios: object) -> None:
    data.get("plan", data)["experiment"]["scenarios"] = scenarios
