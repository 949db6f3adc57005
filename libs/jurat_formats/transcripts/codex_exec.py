"""Reads what `codex exec --json` prints."""

from jurat_domain.record import UNSEEN_CALLS
from jurat_domain.replies import reported_fault
from jurat_formats.transcripts.fields import Entry, first, label, mapping, skip, take, take_all, take_text
from jurat_formats.transcripts.reading import UNFINISHED, Items, Leftover, Reading
from jurat_formats.transcripts.steps import BLANK, call, message_of, result, said, states_other_than_success, text_of
from jurat_formats.transcripts.tokens import usage_of

_EVENTS = (
    *("thread.started", "turn.started", "turn.completed", "turn.failed"),
    *("item.started", "item.updated", "item.completed"),
)


def recognises(entry: Entry) -> bool:
    return entry.get("type") in _EVENTS


def read(entries: list[Entry]) -> list[Reading]:
    items: Items = []
    is_under_way = _has_open_turn(entries)
    for event in _last_event_per_item(entries):
        kind = event.pop("type")
        if isinstance(event.get("item"), dict):
            items += read_item(event["item"], kind == "item.completed")
        if kind == "turn.failed":
            items.append(reported_fault(text_of(message_of(take(event, "error")))))
        if usage := take(event, "usage"):
            items.append(usage_of(usage))
    return [Reading([*items, UNFINISHED] if is_under_way else items)]


def _has_open_turn(entries: list[Entry]) -> bool:
    marks = [entry["type"] for entry in entries if not entry["type"].startswith("item.")]
    return bool(marks) and marks[-1].endswith(".started")


def _last_event_per_item(entries: list[Entry]) -> list[Entry]:
    """Keep only the last event of each item, at the position of its first."""
    events: list[Entry] = []
    running: dict[str, int] = {}
    for entry in entries:
        item = mapping(entry.get("item"))
        key = label(item.get("id"))
        place = running.pop(key, len(events))
        if place < len(events):
            _skip_repeated(events[place], item)
            events[place] = entry
        else:
            events.append(entry)
        if key and entry["type"] != "item.completed":
            running[key] = place
        if not item:
            running.clear()
    return events


def _skip_repeated(earlier: Entry, item: Entry) -> None:
    skip(earlier, ("type",))
    changing = ("status", "aggregated_output", "items")
    skip(earlier["item"], {key for key, value in earlier["item"].items() if key in changing or item.get(key) == value})


def read_item(item: Entry, completed: bool) -> Items:
    kind, call_id = take_text(item, "type", "item_type"), take_text(item, "id")
    if kind in ("agent_message", "assistant_message"):
        return [*(said("message", take(item, "text")) or [BLANK])]
    if kind in ("reasoning", "todo_list"):
        return [*said("reasoning", take(item, "text", "items"))]
    if kind == "error":  # Only a warning from Codex. A real failure is `turn.failed`.
        skip(item, ("message",))
        return []
    error, returned, status = take(item, "error"), take(item, "result"), take(item, "status")
    printed, exit_code = take(item, "aggregated_output"), take(item, "exit_code")
    outcome = mapping(returned)
    if kind == "mcp_tool_call":
        tool_call = call(call_id, take_text(item, "tool"), take(item, "arguments"), take_text(item, "server"))
    else:
        tool_call = call(call_id, take_text(item, "tool") or kind, take_all(item))
    output = message_of(error) or outcome.get("content") or outcome.get("structured_content")
    failed = bool(error or first(outcome, "is_error", "isError")) or states_other_than_success(status)
    items: Items = [tool_call]
    if completed:
        items.append(result(call_id, output or printed or returned, failed, exit_code))
    return [*items, Leftover(UNSEEN_CALLS)] if tool_call.name == "spawn_agent" else items
