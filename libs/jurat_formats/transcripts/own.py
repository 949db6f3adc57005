"""Reads Jurat's own steps, as the client sends them and `jurat runs events` prints them."""

from contextlib import suppress

from pydantic import ValidationError

from jurat_domain.record import Transcript
from jurat_formats.transcripts.fields import Entry, skip
from jurat_formats.transcripts.reading import Items, Reading


def _as_transcript(entry: Entry) -> Transcript | None:
    if isinstance(steps := entry.get("record", entry.get("data")), list) and steps:
        with suppress(ValidationError):
            fields = {"record": steps, "usage": entry.get("usage") or {}, "fault": entry.get("fault")}
            return Transcript.model_validate(fields)
    return None


def recognises(entry: Entry) -> bool:
    return _as_transcript(entry) is not None


def read(entries: list[Entry]) -> list[Reading]:
    items: Items = []
    for entry in entries:
        if part := _as_transcript(entry):
            items += [*part.record, part.usage, *filter(None, [part.fault])]
            skip(entry, ("record" if "record" in entry else "data", "usage", "fault", "name", "next_cursor"))
    return [Reading(items)]
