"""Passes JSON values to the reader of their format. A format is a module with `recognises` and `read`."""

from collections.abc import Iterator
from types import ModuleType

from jurat_formats.transcripts import (
    atif,
    claude_code,
    codex_exec,
    codex_rollout,
    conversation,
    inspect_log,
    openhands,
    own,
    streams,
    swe_agent,
)
from jurat_formats.transcripts.fields import Entry, mappings
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.parts import is_tool_part
from jurat_formats.transcripts.reading import Items, Reading, join_runs
from jurat_formats.transcripts.traces import langfuse, otlp

_FORMATS = (
    own,
    claude_code,
    codex_exec,
    codex_rollout,
    atif,
    otlp,
    langfuse,
    inspect_log,
    swe_agent,
    openhands,
    conversation,
)


class Source:
    def __init__(self) -> None:
        self._values: list[object] = []
        self._entries: dict[ModuleType, list[Entry]] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    @property
    def is_conversation(self) -> bool:
        """Say whether the source holds only chat messages, and no log such as Claude Code's."""
        return self._entries.keys() <= {conversation}

    def add(self, value: object) -> bool:
        """Keep a value if any part of it is in a known format, and say whether it was kept."""
        known = [(reader, entry) for entry in _entries(value) if (reader := _reader_of(entry))]
        for reader, entry in known:
            self._entries.setdefault(reader, []).append(entry)
        if known:
            self._values.append(value)
        return bool(known)

    def read(self) -> list[Reading]:
        """Read the runs, emptying the stored values. Fields that no reader took are added to every run."""
        by_format: list[list[Reading]] = [reader.read(entries) for reader, entries in self._entries.items()]
        runs = [run for some in by_format for run in some]
        if len(runs) > 1 and all(len(some) <= 1 for some in by_format):
            runs = [Reading([item for run in runs for item in run.items])]
        rest = leftovers(self._values)
        return [Reading(run.items + rest, run.name) for run in runs or [Reading([])]]

    def read_joined(self) -> Items:
        return join_runs(self.read())


def is_known(value: object) -> bool:
    return any(map(_reader_of, _entries(value)))


def _reader_of(entry: Entry) -> ModuleType | None:
    for reader in _FORMATS:
        if reader.recognises(entry):
            return reader
    return None


def _entries(value: object, depth: int = 0) -> Iterator[Entry]:
    """Yield the objects in a value. A list of messages becomes a single `{"messages": [...]}`."""
    if isinstance(value, dict):
        yield value
    elif isinstance(value, list) and depth < 3:
        opening = mappings(value[:100])
        if any(map(_is_message, opening)) and not any(map(_is_event, opening)):
            yield {"messages": value}
        else:
            for each in value:
                yield from _entries(each, depth + 1)


def _is_message(entry: Entry) -> bool:
    return conversation.is_item(entry) and _reader_of(entry) is conversation


def _is_event(entry: Entry) -> bool:
    return streams.recognises(entry) and not is_tool_part(entry)
