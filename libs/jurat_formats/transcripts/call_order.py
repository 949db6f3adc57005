"""Keeps in the record which calls the agent made at once, and which one after the other."""

from collections.abc import Iterable
from itertools import pairwise

from jurat_domain.record import Record, Said, ToolCall, results_by_call
from jurat_formats.transcripts.fields import Entry, mappings


def mark_one_reply(message: Record) -> None:
    """Mark the calls of a message that follow another call. A result in between shows that the model went on."""
    for before, step in pairwise(step for step in message if not isinstance(step, Said)):
        if isinstance(before, ToolCall) and isinstance(step, ToolCall):
            step.same_reply = True


def is_later_call(call_id: object, replies: Iterable[Entry]) -> bool:
    """Whether one of the model's replies lists this call after another."""
    later_ids = (call.get("id") for reply in replies for call in mappings(reply.get("tool_calls"))[1:])
    return bool(call_id) and call_id in later_ids


def with_results_after_calls(steps: Record) -> Record:
    """Move each result to its call. Separate lists of a run's calls and results tell only the order of the calls."""
    results = results_by_call(steps)
    moved = set(results.values())
    ordered: Record = []
    for index, step in enumerate(steps):
        if index not in moved:
            ordered.append(step)
        if index in results:
            ordered.append(steps[results[index]])
    return ordered


class StepMarks:
    """Groups the calls of a Vercel AI SDK message, in which a `step-start` part opens each reply of the model."""

    def __init__(self) -> None:
        self._has_steps = self._has_call = self._is_run_by_provider = False

    def before_reading(self, part: Entry) -> None:
        if part.get("type") == "step-start":
            self._has_steps, self._has_call = True, False
        self._is_run_by_provider = part.get("providerExecuted") is True

    def mark(self, steps: Record) -> None:
        for step in steps:
            if isinstance(step, ToolCall):
                step.same_reply = self._has_steps and self._has_call
                # The model reads the result of a provider's tool within the same reply.
                self._has_call = not self._is_run_by_provider
