"""Events as structured CloudEvents 1.0."""

import hashlib
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from pydantic_core import from_json, to_json

from jurat_domain.events import EVENTS, Event
from jurat_domain.packed import STORED

INLINE_BYTES = 256 * 1024
_SPILLED_FIELD_BYTES = 8 * 1024


def type_of(kind: type[Event]) -> str:
    return f"jurat.{kind.__name__}.v1"


_KINDS = {type_of(kind): kind for kind in EVENTS}


@dataclass(frozen=True, slots=True)
class Sealed:
    body: bytes
    blob: bytes = b""
    """The fields that are too large to go inline, as a JSON object."""
    dataref: str = ""


def serialize(event: Event) -> Sealed:
    data, blob, dataref = event.__pydantic_serializer__.to_json(event, exclude_none=True), b"", ""
    head = {
        "specversion": "1.0",
        "id": uuid4().hex,
        "source": "jurat",
        "type": type_of(type(event)),
        "time": event.at,
        "datacontenttype": "application/json",
    }
    if len(data) > INLINE_BYTES:
        fields = {name: to_json(value, exclude_none=True) for name, value in event if value is not None}
        data = _object({name: value for name, value in fields.items() if len(value) <= _SPILLED_FIELD_BYTES})
        blob = _object({name: value for name, value in fields.items() if len(value) > _SPILLED_FIELD_BYTES})
        head["dataref"] = dataref = f"sha256:{hashlib.sha256(blob).hexdigest()}"
    return Sealed(b'%b,"data":%b}' % (to_json(head)[:-1], data), blob, dataref)


def _object(fields: dict[str, bytes]) -> bytes:
    return b"{%b}" % b",".join(b'"%b":%b' % (name.encode(), value) for name, value in fields.items())


class Envelope:
    """Raises ValueError for what is not one of Jurat's events."""

    __slots__ = ("data", "dataref", "id", "kind")

    def __init__(self, body: bytes) -> None:
        try:
            fields = from_json(body)
            self.id: str = fields["id"]
            self.kind = _KINDS[fields["type"]]
            self.data: dict[str, Any] = {**fields["data"]}
            self.dataref: str | None = fields.get("dataref")
        except (KeyError, TypeError) as error:
            raise ValueError(f"not a known event: {error!r}") from None

    def open(self, blob: bytes = b"") -> Event:
        # Cached values would be scattered through the memory of a large payload, and keep it from being freed.
        fields = self.data | from_json(blob, cache_strings="keys") if blob else self.data
        return self.kind.model_validate(fields, extra="ignore", context=STORED)
