"""Reads the JSON of a reply: whole or as events, and with or without a path to the answer."""

import re
from typing import Any, NamedTuple

from jurat_domain.error_answers import is_error_line
from jurat_domain.replies import EMPTY_REPLY, Fault, reported_fault, stop_fault
from jurat_domain.text import text_or_empty
from jurat_formats.transcripts import conversation, read_value, streams
from jurat_formats.transcripts.calls import NAME_KEYS
from jurat_formats.transcripts.fields import Entry, label, mapping
from jurat_formats.transcripts.formats import Source, is_known
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.reading import UNFINISHED_UNLESS_DONE, Items, Leftover, unreadable, with_answer
from jurat_formats.transcripts.steps import said
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.streams.chat import text_delta

_REASONING = re.compile(r"reason|think|thought")
_NON_ANSWER_TYPE = re.compile(r"tool|function|argument|action|status|source|citation|debug")
_ENDS_THE_RUN = re.compile(r"(?:workflow|run|agent|message|response)[_.-]?(?:finished|completed?|end(?:ed)?)|done|end")


class Event(NamedTuple):
    name: str
    value: Any


class Place(NamedTuple):
    """The value at a path, its enclosing containers (outermost first), and its key in the innermost."""

    value: Any
    parents: list[Any]
    key: Any

    def clear(self) -> None:
        if self.value is not None and self.parents:
            self.parents[-1][self.key] = None


def follow(value: Any, path: str) -> Place:
    parents, key = [], None
    for key in re.findall(r"[^.\[\]]+", path.removeprefix("$.")):
        parents.append(value)
        if isinstance(value, list) and re.fullmatch(r"-?\d+", key):
            key = int(key)
            value = value[key] if -len(value) <= key < len(value) else None
        else:
            value = mapping(value).get(key)
    return Place(value, parents, key)


def read_whole(value: Any, path: str) -> Items:
    """Read the answer at `path`, plus any tool calls and stop reason elsewhere in `value`."""
    place = follow(value, path)
    stops = [stop for parent in place.parents for stop in take_stop_fault(mapping(parent))]
    if is_known(place.value):
        place.clear()
        return [*leftovers(value), *read_value(place.value), *stops]
    text = text_or_empty(place.value)
    if not text.strip():
        stops.append(Fault(cause="agent", message=EMPTY_REPLY))
    if is_known(value):
        return with_answer(read_value(value), read_value(text)) + stops
    place.clear()
    envelope = value if isinstance(value, dict) else {"rest": value}
    return conversation.read([envelope | {"final_answer": text}])[0].items + stops


def read_stream(events: list[Event], path: str | None) -> Items:
    """Join the answer's pieces, and keep the other events too. A known stream format needs no `path`."""
    source = Source()
    pieces: dict[str, list[str]] = {"message": [], "reasoning": [], "other": []}
    rest: Items = []
    ending = _ending_faults(events)
    for name, value in _merge_text_chunks(events):
        piece = value if isinstance(value, str) else None
        if path and not streams.recognises(mapping(value)):
            place = follow(value, path)
            if not is_known(place.value) and not _is_call(value):
                place.clear()
                piece = place.value
        step_type = _step_type(name, value)
        # The status of an event about a tool is the tool's.
        is_reply = step_type == "message" and mapping(value).keys().isdisjoint(NAME_KEYS)
        if piece is not None:
            pieces[step_type].append(text_or_empty(piece))
            rest += take_stop_fault(mapping(value), is_reply=is_reply) + leftovers(mapping(value))
        elif not source.add(value):
            rest += [*take_stop_fault(mapping(value), is_reply=is_reply), Leftover(text_or_empty(value), name)]
    items = source.read_joined() if source else []
    items += [*said("reasoning", "".join(pieces["reasoning"])), Leftover("".join(pieces["other"]))]
    if not (source or path or pieces["message"]) and events:
        items.append(unreadable("the events of this stream: `answer` can give the path to the text in each"))
    return with_answer(items, read_value("".join(pieces["message"]))) + rest + ending


def _ending_faults(events: list[Event]) -> Items:
    """Find what a stream of no known format says about its own end. Call this before the events are emptied."""
    faults: list[Fault | None] = []
    for name, value in events:
        entry = mapping(value)
        kind = label(entry.get("event")) or name
        if kind == "message_replace":  # Dify's moderation withdraws the answer.
            faults.append(stop_fault("blocked by moderation"))
        elif "data" in entry and _ENDS_THE_RUN.fullmatch(kind):
            outcome = dict(mapping(entry["data"]))
            if outcome.get("status") in ("stopped", "paused"):
                outcome["status"] = "interrupted"
            faults += (fault for fault in take_stop_fault(outcome) if isinstance(fault, Fault))
    last = events[-1].value if events else None
    if isinstance(last, str) and is_error_line(last):
        faults.append(reported_fault(last))
    elif mapping(last).get("done") is False:
        faults.append(UNFINISHED_UNLESS_DONE)
    return [*filter(None, faults)]


def _merge_text_chunks(events: list[Event]) -> list[Event]:
    """Merge consecutive chat chunks that differ only in their text, as thousands of chunks are slow to parse."""
    kept: list[Event] = []
    stretches: list[tuple[Entry, list[str]]] = []
    opening = None
    for event in events:
        delta = text_delta(event.value)
        if delta is None:
            kept.append(event)
            opening = None
            continue
        text = delta.pop("content")
        if event != opening:
            kept.append(event)
            opening = event
            stretches.append((delta, []))
        stretches[-1][1].append(text)
    for delta, pieces in stretches:
        delta["content"] = "".join(pieces)
    return kept


def _is_call(value: Any) -> bool:
    kind = label(mapping(value).get("type")) or label(mapping(value).get("role"))
    return is_known(value) and bool(_NON_ANSWER_TYPE.search(kind))


def _step_type(name: str, value: Any) -> str:
    marks = " ".join([name, *(label(mapping(value).get(key)) for key in ("type", "event", "role"))]).lower()
    if _REASONING.search(marks):
        return "reasoning"
    return "other" if _NON_ANSWER_TYPE.search(marks) else "message"
