"""Defines the items that a reader gives, and turns them into a transcript."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jurat_domain.record import Record, Said, Step, ToolCall, ToolResult, Transcript, results_by_call
from jurat_domain.replies import Fault, fault_from_stop_notice
from jurat_domain.usage import Usage


class Leftover(NamedTuple):
    """Output that no reader understood. It ends up in a step of type `other`."""

    text: str
    field: str = ""


class ReplyUsage(Usage):
    """The usage of one reply of a model. Without tokens, it marks a reply that should have reported some."""


NO_USAGE = ReplyUsage()
"""Follows a message of the agent's that has no usage of its own."""

Item = Step | Fault | Usage | Leftover
Items = list[Item]

UNFINISHED = Fault(cause="provider", message="the stream ended before the answer did: no stop reason or final event")
UNFINISHED_UNLESS_DONE = Fault(cause="provider", message="the stream ended before the answer did")
"""For a stream that may have no other end than `data: [DONE]`."""
WAITING = Fault(cause="agent", message="the agent stopped before its end, to wait for a person (interrupt)")
LOGGED = "logged"
"""The field of a leftover that is a name from a log line."""
_STEPS = (Said, ToolCall, ToolResult)


class Reading(NamedTuple):
    """The items parsed for one run, in input order."""

    items: Items
    name: str = ""


def unreadable(what: str) -> Fault:
    return Fault(cause="unreadable", message=f"Jurat cannot read {what}")


def is_unread(item: Item) -> bool:
    """Say whether an item marks output that was not understood. Readers must never drop such an item."""
    return isinstance(item, Leftover) or (isinstance(item, Fault) and item.cause == "unreadable")


def ended_by_done(items: Items) -> Items:
    """Take the `[DONE]` after a stream as its end, unless its sender owed an end of its own."""
    return [item for item in items if item is not UNFINISHED_UNLESS_DONE]


def steps_in(items: Iterable[Item]) -> Record:
    return [item for item in items if type(item) in _STEPS]  # type: ignore[misc]


def step_type(item: Item) -> str:
    return getattr(item, "type", "")


def insert_before_answer(items: Items, more: Iterable[Item]) -> Items:
    place = next((i for i in reversed(range(len(items))) if step_type(items[i]) == "message"), len(items))
    return [*items[:place], *more, *items[place:]]


def last_message(items: Sequence[Item]) -> str:
    """Return the last message's text, or "" if a prompt, tool call or tool result follows it."""
    for item in reversed(items):
        if isinstance(item, _STEPS) and item.type not in ("reasoning", "document", "other"):
            return item.text.strip() if item.type == "message" else ""
    return ""


def with_answer(items: Items, answer: Sequence[Item]) -> Items:
    """Insert a separately reported final answer after the last step, unless it is already the last message."""
    if not last_message(answer) or last_message(answer) == last_message(items):
        return items
    end = len(items)
    while end and not isinstance(items[end - 1], _STEPS):
        end -= 1
    return [*items[:end], *answer, *items[end:]]


def join_runs(runs: list[Reading]) -> Items:
    """Skip the steps of a run that repeats the previous run, as when an agent both logs and prints it."""
    items: Items = []
    for before, run in zip([None, *runs], runs, strict=False):
        is_repeat = before is not None and steps_in(before.items) == steps_in(run.items)
        items += [item for item in run.items if _is_new_in_repeat(item)] if is_repeat else run.items
    return items


def _is_new_in_repeat(item: Item) -> bool:
    return type(item) not in _STEPS and item is not NO_USAGE


def transcript_of(items: Items) -> Transcript:
    """Build the transcript. A cut-off or blank reply counts only if no message or tool call follows it."""
    record: Record = []
    usages: list[Usage] = []
    kept: list[Leftover] = []
    stopped: Fault | None = None
    unread: Fault | None = None
    ends_blank = False
    for item in items:
        if isinstance(item, Leftover):
            kept.append(item)
        elif isinstance(item, _STEPS):
            if item.type == "message" and not item.text.strip():
                ends_blank = not (record and record[-1].type == "message")
                continue
            if item.type in ("message", "tool_call"):
                stopped, ends_blank = None, False
            record.append(item)
        elif isinstance(item, Usage):
            if item is not NO_USAGE:
                usages.append(item)
        elif item.cause == "unreadable":
            unread = unread or item
        else:
            stopped = stopped or item
    stopped = stopped or fault_from_stop_notice(last_message(items))
    if not stopped and _waits_for_approval(record):
        stopped = WAITING
    if ends_blank:
        record.append(Said(type="message", text=""))
    return Transcript(
        record=_with_leftovers(record, kept),
        usage=sum(usages, Usage()),
        usage_is_partial=_stops_reporting_usage(items) or _has_reply_without_usage(items),
        fault=stopped or unread,
    )


def _waits_for_approval(record: Record) -> bool:
    """Say whether a call of the last turn needs approval, and has no result and no later call of its tool."""
    called_later: set[str] = set()
    unsettled: list[int] = []
    for index in reversed(range(len(record))):
        step = record[index]
        if step.type == "user":
            break
        if isinstance(step, ToolCall):
            if not step.needs_approval:
                called_later.add(step.name)
            elif step.name not in called_later:
                unsettled.append(index)
    return bool(unsettled) and not results_by_call(record).keys() >= set(unsettled)


def _has_reply_without_usage(items: Items) -> bool:
    """Say whether one reply reports usage and another does not. Replies in the history before them do not count."""
    has_usage = has_gap = False
    for item in items:
        if type(item) is ReplyUsage:
            is_reported = bool(item.tokens) or item.cost is not None
            has_usage |= is_reported
            has_gap |= not is_reported
        elif has_gap and not has_usage and step_type(item) == "user":
            has_gap = False
    return has_usage and has_gap


def _stops_reporting_usage(items: Items) -> bool:
    """Say whether usage was reported for earlier replies, but not for one after a later tool result or prompt."""
    last = next((i for i in reversed(range(len(items))) if _reports_usage(items[i])), 0)
    later = [step.type for step in steps_in(items[last:]) if step.type in ("user", "tool_result", "message")]
    return bool(steps_in(items[:last])) and "message" in later[1:] and later[0] != "message"


def _reports_usage(item: Item) -> bool:
    return isinstance(item, Usage) and item is not NO_USAGE and item != NO_USAGE


def _with_leftovers(record: Record, leftovers: list[Leftover]) -> Record:
    """Add the leftovers as one step before the final message. Drop any that only repeat a message or a tool's name."""
    if not leftovers:
        return record
    said = {"", *(step.text.strip() for step in record if step.type == "message")}
    called = {Leftover(step.name, LOGGED) for step in record if isinstance(step, ToolCall)}
    new = (each for each in leftovers if each.text.strip() not in said and each not in called)
    lines = [f"{field}: {text}" if field else text for text, field in new]
    if lines:
        place = len(record) - 1 if record and record[-1].type == "message" else len(record)
        record.insert(place, Said(type="other", text="\n".join(dict.fromkeys(lines))))
    return record
