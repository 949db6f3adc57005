"""Holds received spans in the stream JURAT_SPANS, until their traces have become runs."""

import asyncio
import zlib
from collections.abc import Iterator
from functools import partial
from time import time
from typing import NamedTuple

from pydantic_core import from_json, to_json

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_bus.stream import NO_STREAM
from jurat_domain.monitoring.traces import ReceivedSpan
from jurat_domain.refusals import Unavailable

MAX_SPAN_BYTES = 900_000
"""Compressed. NATS takes messages of up to 1 MiB."""
_SPANS_PER_MESSAGE = 125
_BYTES_PER_MESSAGE = 500_000


class SpanMessage(NamedTuple):
    sequence: int
    at: float
    spans: list[ReceivedSpan]


class Monitored(NamedTuple):
    project: str
    experiment: str
    agent: str


async def store(log: Log, experiment: str, agent: str, spans: list[ReceivedSpan]) -> None:
    """Return once NATS has all the spans on disk."""
    if not await log.spans.info():
        raise Unavailable("NATS has no stream for spans: allow the account one more, and run `jurat provision`")
    subject = subjects.in_project(log.project, subjects.spans(experiment, agent))
    bodies = [_packed(group) for group in _groups(spans)]
    await asyncio.gather(*(log.spans.call(partial(log.spans.js.publish, subject, body)) for body in bodies))


def fits(span: ReceivedSpan) -> bool:
    return len(span.source) < MAX_SPAN_BYTES / 8 or len(_packed([span])) <= MAX_SPAN_BYTES


async def read(log: Log, experiment: str, agent: str, after: int) -> SpanMessage | None:
    if (message := await log.spans.next(subjects.spans(experiment, agent), after)) is None:
        return None
    at, spans = from_json(zlib.decompress(message.body), cache_strings=False)
    return SpanMessage(message.sequence, at, [ReceivedSpan(*fields) for fields in spans])


async def waiting(log: Log) -> list[Monitored]:
    """List the monitors of all projects that have spans stored."""
    info = await log.spans.api(f"STREAM.INFO.{log.spans.name}", {"subjects_filter": ">"}, unless=NO_STREAM)
    names = info["state"].get("subjects", ()) if info else ()
    return [Monitored(subjects.project_of(name), *map(subjects.last_id, name.split(".")[-2:])) for name in names]


def _groups(spans: list[ReceivedSpan]) -> Iterator[list[ReceivedSpan]]:
    """Keep a trace's spans together, since a message stays until all its traces have ended."""
    group: list[ReceivedSpan] = []
    size = 0
    for span in sorted(spans, key=lambda span: span.trace):
        length = len(to_json(span))
        if group and (len(group) == _SPANS_PER_MESSAGE or size + length > _BYTES_PER_MESSAGE):
            yield group
            group, size = [], 0
        group.append(span)
        size += length
    yield group


def _packed(spans: list[ReceivedSpan]) -> bytes:
    return zlib.compress(to_json([time(), spans]), 1)
