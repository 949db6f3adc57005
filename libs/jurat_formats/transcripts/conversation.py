"""Lists of messages and items, bare or in the request, response or benchmark record that holds them."""

from collections.abc import Iterator

from jurat_domain.record import Record, Transcript
from jurat_domain.usage import Usage
from jurat_formats.transcripts import openai_chat, responses
from jurat_formats.transcripts.fields import Entry, mapping, mappings
from jurat_formats.transcripts.tokens import amount, stated_or_counted, total, usage_of

_HOLDERS = (
    ("request", "responses_create_params"),
    ("messages", "traj", "history", "input"),
    ("response", "output", "choices", "message"),
)


def recognises(entry: Entry) -> bool:
    return any(map(_is_item, _parts(entry))) or entry.keys() == {"usage"}


def read(entries: list[Entry]) -> Transcript:
    record: Record = []
    usages = []
    for entry in entries:
        parts = list(_parts(entry))
        steps = [step for part in parts if _is_item(part) for step in _steps(part)]
        # A log of requests repeats the conversation so far in each.
        repeats = len(parts) > 1 and steps[: len(record)] == record
        record += steps[len(record) :] if repeats else steps
        usages.append(_usage(entry, parts))
    return Transcript(record=record, usage=total(usages))


def _is_item(entry: Entry) -> bool:
    spoken = "role" in entry and not entry.keys().isdisjoint(("content", "tool_calls", "function_call", "refusal"))
    return spoken or responses.is_item(entry)


def _parts(entry: Entry, depth: int = 0) -> Iterator[Entry]:
    """The entry and all that it holds of the conversation. Other keys may hold the answer key."""
    yield entry
    if depth < 4 and not _is_item(entry):
        for keys in _HOLDERS:
            key = next((key for key in keys if mappings(entry.get(key))), "")
            for part in mappings(entry.get(key))[: 1 if key == "choices" else None]:
                yield from _parts(part, depth + 1)
            if "input" in keys and isinstance(entry.get("input"), str) and (depth or "model" in entry):
                yield {"role": "user", "content": entry["input"]}


def _steps(item: Entry) -> Record:
    return openai_chat.steps(item) if "role" in item else responses.steps(item)


def _usage(entry: Entry, parts: list[Entry]) -> Usage:
    stated = entry.get("usage") or mapping(entry.get("info")).get("model_stats")
    each = (
        (part.get("usage") or mapping(mapping(part.get("extra")).get("response")).get("usage"), part.get("cost"))
        for part in parts
        if part.get("role") != "user"
    )
    usage = stated_or_counted(usage_of(stated) if stated else Usage(), (usage_of(*one) for one in each if one[0]))
    cost = amount(entry.get("agent_cost"))
    return usage if cost is None else usage.model_copy(update={"cost": cost})
