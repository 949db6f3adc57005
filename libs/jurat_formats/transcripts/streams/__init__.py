"""Assembles stream events into whole replies for `conversation.py`."""

from collections.abc import Iterator
from itertools import groupby

from jurat_domain.replies import Fault
from jurat_formats.transcripts.fields import Entry
from jurat_formats.transcripts.reading import UNFINISHED, UNFINISHED_UNLESS_DONE
from jurat_formats.transcripts.streams.base import Stream
from jurat_formats.transcripts.streams.blocks import AnthropicStream, BedrockStream
from jurat_formats.transcripts.streams.chat import ChatStream
from jurat_formats.transcripts.streams.gemini import GeminiStream
from jurat_formats.transcripts.streams.responses import ResponsesStream
from jurat_formats.transcripts.streams.vercel import VercelStream

_STREAMS: tuple[type[Stream], ...] = (
    ChatStream,
    ResponsesStream,
    AnthropicStream,
    BedrockStream,
    GeminiStream,
    VercelStream,
)


def _kind_of(event: Entry) -> type[Stream] | None:
    for kind in _STREAMS:
        if kind.recognises(event):
            return kind
    return None


def recognises(event: Entry) -> bool:
    return _kind_of(event) is not None


def assembled(entries: list[Entry]) -> Iterator[Entry | Fault]:
    for kind, events in groupby(entries, _kind_of):
        if kind is None:
            yield from events
            continue
        stream = kind()
        for event in events:
            stream.add(event)
        yield from stream.replies()
        if not stream.finished:
            yield UNFINISHED if stream.owes_end else UNFINISHED_UNLESS_DONE
