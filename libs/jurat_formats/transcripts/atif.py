"""The Agent Trajectory Interchange Format. References to other files are never followed."""

from jurat_domain.record import Record, Transcript
from jurat_domain.usage import Usage
from jurat_formats.transcripts import openai_chat
from jurat_formats.transcripts.fields import Entry, first, label, mapping, mappings
from jurat_formats.transcripts.steps import result, without_words
from jurat_formats.transcripts.tokens import stated_or_counted, total, usage_of


def recognises(entry: Entry) -> bool:
    return label(entry.get("schema_version")).startswith("ATIF") or any(
        "step_id" in step and step.get("source") == "agent" for step in mappings(entry.get("steps"))
    )


def read(entries: list[Entry]) -> Transcript:
    record: Record = []
    for trajectory in entries:
        # Copied steps are the only trace of the prompt, unless the part that they repeat came before.
        record += _trajectory(trajectory, continues=bool(record))
    return Transcript(record=record, usage=total(map(_usage, entries)))


def _trajectory(trajectory: Entry, continues: bool) -> Record:
    children = mappings(trajectory.get("subagent_trajectories"))
    waiting = {label(child.get("trajectory_id")) or index: child for index, child in enumerate(children)}
    record: Record = []
    for step in mappings(trajectory.get("steps")):
        if continues and step.get("is_copied_context"):
            continue
        role = "assistant" if step.get("source") == "agent" else step.get("source")
        record += openai_chat.steps(step | {"role": role, "content": step.get("message")})
        for found in mappings(mapping(step.get("observation")).get("results")):
            for reference in mappings(found.get("subagent_trajectory_ref")):
                record += without_words(_trajectory(waiting.pop(label(reference.get("trajectory_id")), {}), True))
            failed = first(mapping(found.get("extra")) | found, "is_error")
            record.append(result(found.get("source_call_id"), found.get("content"), failed))
    return record + [step for child in waiting.values() for step in without_words(_trajectory(child, True))]


def _usage(trajectory: Entry) -> Usage:
    steps = mappings(trajectory.get("steps"))
    each = (usage_of(step["metrics"]) for step in steps if "metrics" in step and not step.get("is_copied_context"))
    return stated_or_counted(usage_of(trajectory.get("final_metrics")), each)
