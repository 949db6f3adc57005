"""Reads Claude Code sessions and streams."""

import re
from itertools import accumulate

from jurat_domain.record import UNSEEN_CALLS, Said, ToolCall, ToolResult
from jurat_domain.replies import reported_fault
from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import Entry, first, label, listed, mapping, mappings, names, skip, take
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import UNFINISHED, Items, Leftover, Reading, is_unread, last_message
from jurat_formats.transcripts.steps import as_subagent, result, said, text_of
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.tokens import amount, stated_or_counted, usage_of

# `stream_event` lines can be skipped because the whole message follows them.
_SKIPPED_LINES = (
    *("system", "summary", "attachment", "stream_event", "rate_limit_event", "file-history-snapshot", "progress"),
    *("queue-operation", "last-prompt", "custom-title", "ai-title", "permission-mode", "tool_progress"),
)
_ID_KEYS = ("uuid", "sessionId", "session_id", "leafUuid", "messageId")
_SKIPPED = names(
    "type subtype cwd git_branch slug user_type entrypoint tool_use_result subagent_type task_description "
    "attribution_agent thinking_metadata todos permission_mode usage model_usage total_cost_usd cost_usd num_turns "
    "terminal_reason fast_mode_state api_error_status fast_mode_disabled_reason model_usage_since_last_result "
    "tool_use_meta tool_result_meta"
)
_INJECTED = re.compile(
    r"\s*(?:<(?:command-|local-command-|bash-std|bash-input|task-notification|ide_)|\[Request interrupted by user)"
)
_UNFINISHED = ("backgroundTaskId", "interrupted", "returnCodeInterpretation")


def recognises(entry: Entry) -> bool:
    kind = entry.get("type")
    if kind == "result":
        return not entry.keys().isdisjoint(("total_cost_usd", "num_turns", "session_id", "subtype"))
    if kind in _SKIPPED_LINES:
        return not entry.keys().isdisjoint(_ID_KEYS) or entry.get("subtype") == "init"
    return kind in ("user", "assistant") and "content" in mapping(entry.get("message"))


def read(entries: list[Entry]) -> list[Reading]:
    is_cut_off = _is_unfinished_stream(entries)
    lines = _distinct(entries)
    usage = _usage(lines)
    session = _Session(has_main=any(not _is_subagent(line) for line in lines))
    for line in _with_blocks_joined(lines):
        if line["type"] == "result":
            session.end_turn(line)
        else:
            session.add(line)
        skip(line, _SKIPPED)
    items = [*session.items(), usage]
    return [Reading([*items, UNFINISHED] if is_cut_off else items)]


def _is_unfinished_stream(entries: list[Entry]) -> bool:
    """Say whether `stream-json` output lacks its `result`. A session file has no `init` line, and owes no end."""
    if not any(entry.get("subtype") == "init" for entry in entries):
        return False
    turns = [entry["type"] for entry in entries if entry["type"] not in _SKIPPED_LINES and not _is_subagent(entry)]
    return turns[-1:] != ["result"]


def _distinct(entries: list[Entry]) -> list[Entry]:
    """Drop skipped and duplicate lines, but keep a subagent's line nested in a `progress` line."""
    lines: dict[str | int, Entry] = {}
    for index, entry in enumerate(entries):
        line = entry
        if entry["type"] in _SKIPPED_LINES:
            line = mapping(mapping(entry.get("data")).get("message")) | {"isSidechain": True}
            entry.clear()
            if line.get("type") not in ("user", "assistant") or not recognises(line):
                continue
            entry["subagent"] = line
        key = label(line.get("uuid")) or index
        if lines.get(key, {}).get("message", line) == line.get("message"):
            line.clear()
        else:
            lines[index if key in lines else key] = line
    return list(lines.values())


def _with_blocks_joined(lines: list[Entry]) -> list[Entry]:
    """Merge consecutive lines with one message id: Claude Code writes a line per content block."""
    joined: list[Entry] = []
    for line in lines:
        message = mapping(line.get("message"))
        before = mapping(joined[-1].get("message")) if joined else {}
        is_same = line["type"] == "assistant" and message.get("id") and message["id"] == before.get("id")
        if is_same and isinstance(before.get("content"), list):
            before["content"] += listed(take(message, "content"))
            before.update({key: message.pop(key) for key in list(message) if message[key] and key != "usage"})
            skip(message, ("usage",))
            skip(line, _SKIPPED)
        else:
            joined.append(line)
    return joined


def _is_subagent(line: Entry) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


class _Session:
    def __init__(self, has_main: bool) -> None:
        self._has_main = has_main
        """False for a subagent's own file, whose lines are then read as the main conversation."""
        self._items: Items = []
        self._calls: dict[str | None, ToolCall] = {}
        self._prompts: dict[str, int] = {}  # The position of the first prompt under each parent line.
        self._rewound: dict[int, int] = {}  # The end of each undone range of items, by its start.
        self._has_subagent = self._has_reply = False
        self._last_reply_with_calls = ""

    def add(self, line: Entry) -> None:
        items = self._read(line)
        self._has_subagent |= _is_subagent(line)
        self._has_reply |= line["type"] == "assistant"
        if line.get("isApiErrorMessage") or line.get("error"):
            report = " ".join([label(take(line, "error")), *(item.text for item in items if isinstance(item, Said))])
            items = [*(item for item in items if not isinstance(item, Said)), reported_fault(report.strip())]
        if (self._has_main and _is_subagent(line)) or first(line, "isMeta", "isCompactSummary", "isSynthetic"):
            items = as_subagent(items)
        # Two prompts with one parent mean that the user rewound. Note the range of items that was undone.
        if items and isinstance(items[0], Said) and items[0].type == "user" and line.get("parentUuid"):
            parent = f"{label(line.get('sessionId'))} {label(line['parentUuid'])}"
            start = self._prompts.setdefault(parent, len(self._items))
            self._rewound[start] = len(self._items)
        self._items += items

    def _read(self, line: Entry) -> Items:
        message = line["message"]
        skip(message, ("usage",))
        if line["type"] == "assistant":
            is_synthetic = message.get("model") == "<synthetic>" and not line.get("isApiErrorMessage")
            reply_id = label(message.get("id"))
            items = read_message(message, "assistant")
            self._note_calls(reply_id, [item for item in items if isinstance(item, ToolCall)])
            return as_subagent(items) if is_synthetic else items
        message["content"] = [block for block in listed(message["content"]) if not _is_injected(block)]
        details = mapping(first(line, "tool_use_result", "toolUseResult"))
        items = read_message(message, "user")
        return [self._with_exit_code(item, details) if isinstance(item, ToolResult) else item for item in items]

    def _note_calls(self, reply_id: str, calls: list[ToolCall]) -> None:
        """Remember the calls. Claude Code may write the result of one before the rest of the same reply."""
        for call in calls:
            self._calls[call.call_id] = call
        if calls:
            calls[0].same_reply = bool(reply_id) and reply_id == self._last_reply_with_calls
            self._last_reply_with_calls = reply_id

    def _with_exit_code(self, found: ToolResult, details: Entry) -> ToolResult:
        """Fill in the exit code. A finished Bash call without `is_error` gets 0, as other codes set that flag."""
        if (stated := first(details, "exit_code", "exitCode")) is not None:
            return result(found.call_id, found.text, found.is_error, stated)
        call = self._calls.get(found.call_id)
        if call and call.full_name == "Bash" and not found.is_error and not any(map(details.get, _UNFINISHED)):
            found.exit_code = None if mapping(call.arguments).get("run_in_background") else 0
        return found

    def end_turn(self, line: Entry) -> None:
        text, errors = take(line, "result"), take(line, "errors")
        if line.get("is_error") or label(line.get("subtype")).startswith("error"):
            self._items.append(reported_fault(text_of(text or errors or line.get("subtype"))))
        else:
            answer = text_of(take(line, "structured_output") or text)
            is_repeat = bool(text) and bool(last_message(self._items))
            self._items += [Leftover(answer, "result")] if is_repeat else said("message", answer)
            self._items += take_stop_fault(line, bool(text))
        for denied in mappings(take(line, "permission_denials")):
            if label(denied.get("tool_use_id")) not in self._calls:
                self._items.append(Leftover(text_of(denied), "permission_denials"))
        # `--output-format json` prints only this line, so several turns imply unseen tool calls.
        if not self._has_reply and (amount(line.get("num_turns")) or 0) > 1:
            self._items.append(Leftover(UNSEEN_CALLS))

    def items(self) -> Items:
        """In a rewound range, drop prompts, usage and run faults, and turn the agent's messages into leftovers."""
        ends = accumulate((self._rewound.get(index, 0) for index in range(len(self._items))), max)
        items: Items = []
        for index, (item, end) in enumerate(zip(self._items, ends, strict=True)):
            if index >= end or is_unread(item) or isinstance(item, ToolCall | ToolResult):
                items.append(item)
            elif isinstance(item, Said) and item.type != "user":
                items.append(Leftover(item.text, "rewound") if item.type == "message" else item)
        if not self._has_subagent and any(call.full_name in ("Task", "Agent") for call in self._calls.values()):
            items.append(Leftover(UNSEEN_CALLS))
        return items


def _is_injected(block: object) -> bool:
    text = label(mapping(block).get("text", block)).strip()
    return bool(_INJECTED.match(text)) or (text.startswith("<system-reminder>") and text.endswith("</system-reminder>"))


def _usage(lines: list[Entry]) -> Usage:
    totals: list[Usage] = []
    messages: dict[str | int, object] = {}
    for index, line in enumerate(lines):
        if line["type"] == "result":
            stated = usage_of(line.get("usage"), first(line, "total_cost_usd", "cost_usd"))
            # `usage` leaves out the models of subagents. `modelUsage` is a running total of all turns.
            of_all_models = sum(map(usage_of, mapping(line.get("modelUsage")).values()), Usage())
            stated.input_tokens += max(0, of_all_models.tokens - sum(totals, stated).tokens) if stated.tokens else 0
            totals.append(stated_or_counted(stated, map(usage_of, messages.values())))
            messages = {}
        elif usage := line["message"].get("usage"):
            messages[label(line["message"].get("id")) or index] = usage
    return sum([*totals, *map(usage_of, messages.values())], Usage())
