"""Reads the Agent Trajectory Interchange Format, without following references to other files."""

from jurat_domain.record import UNSEEN_CALLS
from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings, names, skip, take
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.messages import read_message
from jurat_formats.transcripts.reading import Items, Leftover, Reading
from jurat_formats.transcripts.steps import as_subagent, result
from jurat_formats.transcripts.tokens import stated_or_counted, usage_of

_SKIPPED = names("agent notes extra metrics final_metrics reasoning_effort llm_call_count continued_trajectory_ref")


def recognises(entry: Entry) -> bool:
    if "schema_version" in entry and label(entry["schema_version"]).startswith("ATIF"):
        return True
    steps = entry.get("steps")
    return bool(steps) and any("step_id" in step and step.get("source") == "agent" for step in mappings(steps))


def read(entries: list[Entry]) -> list[Reading]:
    runs: list[Reading] = []
    expects_more = False
    for trajectory in entries:
        copies = any(step.get("is_copied_context") for step in mappings(trajectory.get("steps")))
        continues = bool(runs) and (copies or expects_more)
        expects_more = bool(trajectory.get("continued_trajectory_ref"))
        if not continues:
            runs.append(Reading([], label(trajectory.get("session_id"))))
        # Skip copied steps only when continuing a run. Otherwise they are the only record of the prompt.
        runs[-1].items.extend([_usage(trajectory), *_trajectory(trajectory, continues), *leftovers(trajectory)])
    if expects_more:
        runs[-1].items.append(Leftover(UNSEEN_CALLS))
    return runs


def _trajectory(trajectory: Entry, skips_copies: bool) -> Items:
    children = mappings(trajectory.get("subagent_trajectories"))
    waiting = {label(child.get("trajectory_id")) or str(index): child for index, child in enumerate(children)}
    items: Items = []
    for step in mappings(trajectory.get("steps")):
        if skips_copies and step.get("is_copied_context"):
            step.clear()
            continue
        observation = mapping(take(step, "observation"))
        items += _message(step)
        for found in mappings(observation.get("results")):
            for reference in mappings(take(found, "subagent_trajectory_ref")):
                child = waiting.pop(label(reference.get("trajectory_id")), None)
                items += as_subagent(_trajectory(child, True)) if child else [Leftover(UNSEEN_CALLS)]
            failed = take(mapping(take(found, "extra")) | found, "is_error")
            items.append(result(take(found, "source_call_id"), take(found, "content"), failed))
        items += leftovers(observation)
    skip(trajectory, _SKIPPED)
    return items + [item for child in waiting.values() for item in as_subagent(_trajectory(child, True))]


def _message(step: Entry) -> Items:
    for holder in (step, *mappings(step.get("tool_calls"))):
        skip(holder, _SKIPPED)
    step["role"], step["content"] = take(step, "source"), take(step, "message")
    return read_message(step)


def _usage(trajectory: Entry) -> Usage:
    steps = mappings(trajectory.get("steps"))
    each = (usage_of(step["metrics"]) for step in steps if "metrics" in step and not step.get("is_copied_context"))
    return stated_or_counted(usage_of(trajectory.get("final_metrics")), each)
