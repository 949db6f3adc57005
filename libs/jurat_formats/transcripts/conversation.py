"""Reads messages, tool calls and results: bare, streamed, or in an envelope (see `envelopes.py`)."""

from itertools import chain

from jurat_domain.record import Record
from jurat_domain.replies import Fault
from jurat_domain.usage import Usage
from jurat_formats.transcripts import envelopes, langchain, messages, responses, streams
from jurat_formats.transcripts.fields import Entry, listed, mapping, mappings, names, skip
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.parts import is_tool_part, read_content
from jurat_formats.transcripts.reading import Items, Reading, is_unread, steps_in

# Keys that may hold messages, in the order in which to read them.
_REQUESTS = "request responses_create_params automatic_function_calling_history chat_history history conversation"
_MESSAGES = "messages traj transcript contents input items steps"
_RESPONSES = "response output result choices candidates generations message content"
_HOLDERS = [key for words in (_REQUESTS, _MESSAGES, _RESPONSES) for word in words.split() for key in names(word)]
_ORDER = {key: position for position, key in enumerate(_HOLDERS)}
_ALTERNATIVES = ("choices", "candidates")
_STEP_SKIPPED = names(
    "request response step_type performance warnings raw_finish_reason runtime_context tools_context files "
    "experimental_provider_metadata stopped_by"
)
_PAIR_ROLES = ("system", "user", "human", "assistant", "ai")
_MAX_DEPTH = 6
_PAUSED = Fault(cause="agent", message="the graph stopped before it ran its last call, as when it waits for a person")


def recognises(entry: Entry) -> bool:
    if _holds_steps(entry, 0) or streams.recognises(entry):
        return True
    return bool(entry) and entry.keys() <= {"usage", "messages"} and not entry.get("messages")


def is_item(entry: Entry) -> bool:
    if messages.is_message(entry):
        return messages.has_known_role(entry)
    return responses.is_item(entry) or is_tool_part(entry)


def _holds_steps(entry: Entry, depth: int) -> bool:
    return is_item(entry) or _is_vercel_step(entry) or envelopes.marks_a_run(entry) or bool(_holders(entry, depth))


def _holders(envelope: Entry, depth: int) -> list[str]:
    """List the keys that hold messages. An unknown key counts only if it holds `messages` or tool messages."""
    if depth > _MAX_DEPTH:
        return []
    keys = []
    for key, value in envelope.items():
        if not isinstance(value, (list, dict)):
            continue
        # Do not skip `tools` when it is a LangGraph node with messages.
        is_skipped = key in envelopes.SKIPPED and not (key == "tools" and "messages" in mapping(value))
        if is_skipped or key in messages.CALL_KEYS:
            continue
        entries = _entries(value)
        if key in _ALTERNATIVES and any("finish_reason" in each or "finishReason" in each for each in entries):
            keys.append(key)
            continue
        may_hold = key in _ORDER or "messages" in mapping(value) or any(map(_is_tool_message, entries))
        if may_hold and any(_holds_steps(each, depth + 1) for each in entries):
            keys.append(key)
    return sorted(keys, key=lambda key: _ORDER.get(key, _ORDER["steps"]))


def _entries(value: object) -> list[Entry]:
    """Flatten a list to its objects. Rewrite LangChain's `[role, text]` pairs as messages, in place."""
    entries: list[Entry] = []
    for each in listed(value):
        if isinstance(each, dict):
            entries.append(each)
        elif isinstance(each, list):
            if len(each) == 2 and isinstance(each[1], str) and each[0] in _PAIR_ROLES:
                each[:] = [{"role": each[0], "content": each[1]}]
            entries += mappings(each)
    return entries


def _is_tool_message(entry: Entry) -> bool:
    return bool(entry.get("tool_calls") or entry.get("tool_call_id")) and messages.is_message(entry)


def _is_vercel_step(entry: Entry) -> bool:
    return "finishReason" in entry and "steps" not in entry and "request" in entry


def read(entries: list[Entry]) -> list[Reading]:
    """Start a new run at each envelope that opens with a prompt and does not continue the current run."""
    runs = [_Conversation()]
    is_paused = bool(entries) and langchain.is_paused_state(entries[-1])
    for entry in streams.assembled(entries):
        if not isinstance(entry, dict):
            runs[-1].items.append(entry)
        elif is_item(entry):
            runs[-1].append(read_item(entry) + leftovers(entry))
        else:
            items = _read_envelope(entry, 0) + leftovers(entry)
            if runs[-1].is_ended_by(steps_in(items)):
                runs.append(_Conversation())
            runs[-1].add_new(items)
    if is_paused:
        runs[-1].items.append(_PAUSED)
    return [Reading(run.items) for run in runs]


def read_item(item: Entry, default_role: str = "") -> Items:
    if "role" in item or "parts" in item or messages.is_message(item):
        return messages.read_message(item, default_role)
    if responses.is_item(item):
        return [*responses.steps(item)]
    return [*read_content({"content": [item]}, "content", "message")]


def _read_envelope(envelope: Entry, depth: int) -> Items:
    if _is_vercel_step(envelope):
        return _read_vercel_step(envelope)
    if any(map(_is_vercel_step, mappings(envelope.get("steps")))):
        skip(envelope, _STEP_SKIPPED)
    whole = _Conversation()
    keys = _holders(envelope, depth)
    for key in keys:
        whole.add_new(_read_holder(envelope[key], key, depth), may_repeat_end=True)
    held = {key: envelope.pop(key) for key in keys}
    items = envelopes.read_envelope(envelope, whole.items)
    envelope.update(held)
    return items


def _read_holder(value: object, key: str, depth: int) -> Items:
    """Read the messages under a key. Of `choices` or `candidates`, read the first and leave the rest as leftovers."""
    items: Items = []
    entries = _entries(value)
    if key in _ALTERNATIVES and entries:
        if "parts" in mapping(entries[0].get("content")):
            entries[0]["content"].setdefault("role", "model")
        return _read_envelope(entries[0], depth + 1)
    for entry in entries:
        if "role" in entry or "parts" in entry or is_item(entry) or not _holds_steps(entry, depth + 1):
            items += read_item(entry, "user" if key == "contents" else "")
        else:
            items += _read_envelope(entry, depth + 1)
    return items


def _read_vercel_step(step: Entry) -> Items:
    skip(step, _STEP_SKIPPED)
    if "content" in step:
        skip(step, ("text", "toolCalls", "toolResults"))
    step["role"] = "assistant"
    beside: Entry = {key: step.pop(key) for key in ("toolResults", "sources") if key in step}
    return envelopes.read_envelope(beside, messages.read_message(step)) + leftovers(beside)


class _Conversation:
    """Collects a run's items. `add_new` drops the history that each logged request or state repeats."""

    def __init__(self) -> None:
        self.items: Items = []
        self._steps: Record = []

    def append(self, items: Items) -> None:
        self.items += items
        self._steps += steps_in(items)

    def add_new(self, items: Items, may_repeat_end: bool = False) -> None:
        steps = steps_in(items)
        repeated = len(self._steps) if self._is_continued_by(steps) else 0
        if may_repeat_end and steps and self._steps[-len(steps) :] == steps:
            repeated = len(steps)
        if not repeated:
            self.append(items)
            return
        start = next(i + 1 for i, item in enumerate(items) if item is steps[repeated - 1])
        while start < len(items) - 1 and isinstance(items[start], Usage):
            start += 1
        self.append([*(item for item in items[:start] if is_unread(item)), *items[start:]])

    def is_ended_by(self, steps: Record) -> bool:
        has_prompt = any(step.type == "user" for step in steps[:2])
        has_work = bool(self._steps) and any(step.type != "user" for step in chain(self._steps, steps))
        return has_prompt and has_work and not self._is_continued_by(steps)

    def _is_continued_by(self, steps: Record) -> bool:
        return len(steps) > len(self._steps) and steps[: len(self._steps)] == self._steps
