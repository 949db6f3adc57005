"""Jurat's own steps, as the client sends them and `jurat runs events` prints them."""

from contextlib import suppress

from pydantic import ValidationError

from jurat_domain.record import Transcript
from jurat_formats.transcripts.fields import Entry


def _as_transcript(entry: Entry) -> Transcript | None:
    if isinstance(steps := entry.get("record", entry.get("data")), list) and steps:
        with suppress(ValidationError):
            return Transcript.model_validate({"record": steps, "usage": entry.get("usage") or {}})
    return None


def recognises(entry: Entry) -> bool:
    return _as_transcript(entry) is not None


def read(entries: list[Entry]) -> Transcript:
    whole = Transcript()
    for part in filter(None, map(_as_transcript, entries)):
        whole.record += part.record
        whole.usage += part.usage
    return whole
