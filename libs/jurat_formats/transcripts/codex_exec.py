"""What `codex exec --json` prints."""

from jurat_domain.record import Record, Transcript
from jurat_formats.transcripts.fields import Entry, first, label, mapping
from jurat_formats.transcripts.steps import call, result, said
from jurat_formats.transcripts.tokens import total, usage_of

_OUTCOME = ("id", "type", "item_type", "status", "aggregated_output", "exit_code", "result", "error")


def recognises(entry: Entry) -> bool:
    return entry.get("type") in ("thread.started", "turn.completed", "item.started", "item.updated", "item.completed")


def read(entries: list[Entry]) -> Transcript:
    events: list[Entry] = []
    running: dict[str, int] = {}
    for entry in entries:
        if not (item := mapping(entry.get("item"))):
            running.clear()
            continue
        key = label(item.get("id"))
        place = running.setdefault(key, len(events))
        events[place : place + 1] = [entry]
        if entry["type"] == "item.completed" or not key:
            del running[key]
    record = [step for event in events for step in _steps(event["item"], event["type"] == "item.completed")]
    return Transcript(record=record, usage=total(usage_of(entry["usage"]) for entry in entries if "usage" in entry))


def _steps(item: Entry, completed: bool) -> Record:
    kind, link = label(first(item, "type", "item_type")), item.get("id")
    if kind in ("agent_message", "assistant_message", "reasoning"):
        return said("reasoning" if kind == "reasoning" else "message", item.get("text"))
    if kind in ("todo_list", "error"):
        return []
    if kind == "mcp_tool_call":
        made = call(link, item.get("tool"), item.get("arguments"), item.get("server"))
    else:
        made = call(link, item.get("tool") or kind, {key: item[key] for key in item if key not in _OUTCOME})
    error, outcome = item.get("error"), mapping(item.get("result"))
    output = mapping(error).get("message", error) or outcome.get("content") or outcome.get("structured_content")
    failed = bool(error or first(outcome, "is_error", "isError")) or item.get("status") in ("failed", "declined")
    ended = result(link, output or first(item, "aggregated_output", "result"), failed, item.get("exit_code"))
    return [made, ended] if completed else [made]
