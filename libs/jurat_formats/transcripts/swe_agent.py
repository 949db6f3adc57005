"""Reads trajectories of SWE-agent and mini-swe-agent, whose actions may be commands in text."""

import re
from collections import Counter

from jurat_domain.record import ToolCall
from jurat_domain.replies import Fault
from jurat_formats.transcripts import envelopes
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings, skip, take, take_text
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items, Reading, step_type
from jurat_formats.transcripts.steps import call, result, said, text_of

_OWN_COMMANDS = {
    *("open", "goto", "scroll_up", "scroll_down", "create", "edit", "insert", "submit", "str_replace_editor"),
    *("find_file", "search_dir", "search_file", "filemap", "set_cursors", "exit_forfeit"),
}
_COMMAND_BLOCK = re.compile(r"```(?:bash|mswea_bash_command)\s*\n(.*?)\n```", re.DOTALL)
_LIMITS = re.compile(r"exit_(cost|context|format|forfeit|\w*time\w*)|LimitsExceeded")
_ERRORS = re.compile(r"exit_(api|error|environment_error)")


def recognises(entry: Entry) -> bool:
    if label(entry.get("trajectory_format")).startswith("mini-swe-agent"):
        return True
    steps = entry.get("trajectory")
    if steps and any("action" in step and "observation" in step for step in mappings(steps)):
        return True
    messages = entry.get("history") or entry.get("messages")
    return bool(messages) and any(map(_is_action_or_output, mappings(messages)))


def _is_action_or_output(message: Entry) -> bool:
    if "role" in message and isinstance(message.get("action"), str):
        return True
    return message.get("role") == "user" and text_of(message.get("content")).startswith("<returncode>")


def read(entries: list[Entry]) -> list[Reading]:
    return [_run(entry) for entry in entries]


def _run(entry: Entry) -> Reading:
    name = take_text(entry, "instance_id")
    status = label(mapping(entry.get("info")).get("exit_status"))
    history = [each for key in ("history", "messages") for each in mappings(entry.get(key))]
    actions = Counter(label(message.get("action")).strip() for message in history if not message.get("is_demo"))
    items = _history(history, is_mini="trajectory" not in entry and "history" not in entry)
    steps = mappings(entry.get("trajectory"))
    for step in steps:
        action = take_text(step, "action").strip()
        if actions[action]:
            # This action was already read from the history, which may lack only the last action's output.
            actions[action] -= 1
            if step is steps[-1] and isinstance(_last_tool_step(items), ToolCall):
                items.append(result(None, step.get("observation")))
        else:
            items += said("message", take(step, "thought", "response"))
            items += [_as_call(action), result(None, step.get("observation"))] if action else []
        skip(step, ("observation", "response", "thought", "state", "query", "messages", "extra_info"))
    skip(entry, ("trajectory_format",))
    return Reading([*envelopes.read_envelope(entry, items), *_faults(status), *leftovers(entry)], name)


def _last_tool_step(items: Items) -> object:
    return next((item for item in reversed(items) if step_type(item).startswith("tool_")), None)


def _history(messages: list[Entry], is_mini: bool) -> Items:
    items: Items = []
    awaits_output = False
    for message in messages:
        role = message.get("role")
        if role == "exit" or (awaits_output and role == "user"):
            items += [result(None, take(message, "content"))] if awaits_output else []
            skip(message, ("role", "content", "agent", "message_type", "extra", "cache_control", "tags"))
            awaits_output = False
            continue
        actions = _take_text_commands(message, is_mini) if role == "assistant" and not message.get("is_demo") else []
        extra = mapping(message.get("extra"))
        usage = mapping(extra.get("response")).get("usage")
        message.update(usage=usage, exit_code=extra.get("returncode"), extra=None, tags=None)
        items += [*read_message(message), *map(_as_call, actions)]
        awaits_output = bool(actions)
    return items


def _take_text_commands(message: Entry, is_mini: bool) -> list[str]:
    action = take_text(message, "action").strip()
    if message.get("tool_calls"):
        return []
    if is_mini and not action:
        return _COMMAND_BLOCK.findall(text_of(message.get("content")))
    return [action] if action else []


def _as_call(action: str) -> ToolCall:
    word = next(iter(action.split(maxsplit=1)), "")
    return call(None, word if word in _OWN_COMMANDS else "bash", {"command": action})


def _faults(status: str) -> Items:
    if _LIMITS.search(status):
        return [Fault(cause="agent", message=f"the agent was cut off ({status})")]
    return [Fault(cause="provider", message=f"the run broke off ({status})")] if _ERRORS.search(status) else []
