"""Reads Inspect's logs. Each epoch of each sample is a run."""

from collections.abc import Iterator
from itertools import takewhile

from jurat_domain.record import ToolCall
from jurat_domain.replies import Fault
from jurat_domain.text import map_text
from jurat_formats.transcripts.calls import read_call
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings, names, skip, take
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items, Reading, insert_before_answer, steps_in, with_answer
from jurat_formats.transcripts.steps import BLANK, as_subagent, message_of, said, text_of
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.tokens import usage_of

_LOG_SKIPPED = names(
    "status eval plan results stats error tags metadata reductions location etag log_updates config_updates "
    "total_samples"
)
_SAMPLE_SKIPPED = names(
    "epoch input choices target description sandbox files setup scores metadata store events timelines model_usage "
    "role_usage model_fallbacks sentinel_stats invalidation error_retries events_data turn_count "
    "token_limit token_limit_type token_limit_usage message_limit time_limit"
)
_ATTACHMENT = "attachment://"


def recognises(entry: Entry) -> bool:
    return (isinstance(entry.get("eval"), dict) and isinstance(entry.get("samples"), list)) or _is_sample(entry)


def _is_sample(entry: Entry) -> bool:
    return "epoch" in entry and "target" in entry and isinstance(entry.get("messages"), list)


def read(entries: list[Entry]) -> list[Reading]:
    runs = []
    for entry in entries:
        runs += [_run(sample) for sample in ([entry] if _is_sample(entry) else mappings(entry["samples"]))]
        skip(entry, _LOG_SKIPPED)
    return runs


def _run(sample: Entry) -> Reading:
    name = f"{label(sample.get('id'))}, epoch {label(sample.get('epoch'))}"
    sample["events"] = _events_before_scoring(sample)
    if attachments := mapping(take(sample, "attachments")):
        sample.update(map_text(sample, lambda text: _resolve_attachment(attachments, text)))
    messages = mappings(sample.get("messages"))
    in_messages = {label(message.get("id")) for message in messages}
    items = [item for message in messages for item in _message(message)]
    items = _with_events(items, sample["events"], in_messages)
    output = mapping(take(sample, "output"))
    choice = next(iter(mappings(output.get("choices"))), {})
    answer = output.get("completion") or mapping(choice.get("message")).get("content")
    items = with_answer(items, said("message", answer) if isinstance(answer, str) else [])
    if all(step.type == "user" for step in steps_in(items)):
        items.append(BLANK)
    items += [*take_stop_fault(choice), *_faults(sample), *map(usage_of, mapping(sample.get("model_usage")).values())]
    skip(sample, _SAMPLE_SKIPPED)
    return Reading(items + leftovers(sample), name)


def _resolve_attachment(attachments: Entry, text: str) -> object:
    return attachments.get(text.removeprefix(_ATTACHMENT), text) if text.startswith(_ATTACHMENT) else text


def _message(message: Entry) -> Items:
    skip(message, ("metadata",))
    return read_message(message)


def _events_before_scoring(sample: Entry) -> list[Entry]:
    events = takewhile(lambda event: event.get("type") not in ("scorers", "scorer"), _flattened(sample))
    kept = ("event", "output", "id", "function", "arguments", "result", "error")
    return [{key: event.get(key) for key in kept} for event in events if event.get("event") in ("model", "tool")]


def _flattened(holder: Entry) -> Iterator[Entry]:
    for event in mappings(holder.get("events")):
        yield event
        yield from _flattened(event)


def _with_events(items: Items, events: list[Entry], in_messages: set[str]) -> Items:
    """Add what the messages lack, such as a subagent's work or what was compacted away."""
    called = {step.call_id for step in steps_in(items) if isinstance(step, ToolCall)}
    more: Items = []
    for event in events:
        if take(event, "event") == "tool":
            more += read_call(event) if label(event.get("id")) not in called else []
            continue
        for choice in mappings(mapping(event.get("output")).get("choices"))[:1]:
            message = mapping(choice.get("message"))
            if label(message.get("id")) not in in_messages:
                more += (item for item in as_subagent(_message(message)) if not isinstance(item, ToolCall))
    return insert_before_answer(items, more)


def _faults(sample: Entry) -> Items:
    error, limit = take(sample, "error"), mapping(take(sample, "limit"))
    if error:
        return [Fault(cause="provider", message=f"the sample ended in an error: {text_of(message_of(error))}")]
    return [Fault(cause="agent", message=f"the agent was cut off ({label(limit.get('type'))} limit)")] if limit else []
