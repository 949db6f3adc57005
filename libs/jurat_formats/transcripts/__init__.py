"""Transcripts as people have them. A format is a module with `recognises` and `read`, listed in `_FORMATS`."""

import json
from contextlib import suppress
from types import ModuleType

from jurat_domain.record import Said, Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.text import whole_characters, without_lone_surrogates
from jurat_formats.transcripts import atif, claude_code, codex_exec, codex_rollout, conversation, otlp, own
from jurat_formats.transcripts.fields import Entry, mappings
from jurat_formats.transcripts.prose import has_sentence, outside_fences
from jurat_formats.transcripts.tokens import total
from jurat_formats.transcripts.values import Found, values_in

__all__ = ["read_output", "read_transcript"]

_FORMATS = (own, claude_code, codex_exec, codex_rollout, atif, otlp, conversation)
_EXPECTED = (
    "expected JSON or JSON Lines with OpenAI chat or Responses, Anthropic messages, a Claude Code session or stream, "
    "Codex exec output or a rollout, ATIF, or OTLP spans with GenAI or OpenInference content"
)


def read_transcript(source: object) -> Transcript:
    """From parsed JSON, or text that holds JSON or JSON Lines. Raises only Refusal."""
    try:
        text = without_lone_surrogates(whole_characters(source if isinstance(source, str) else json.dumps(source)))
    except (TypeError, ValueError, RecursionError):
        raise Refusal(f"cannot be read as JSON: {_EXPECTED}") from None
    found = list(values_in(text))
    for index, one in enumerate(found):
        # Only the last of several values may be cut off: the program that wrote them was killed.
        if not one.whole and (index == 0 or "}" in text[one.end :]):
            line = text.count("\n", 0, one.end) + 1
            raise Refusal(f"has JSON that is broken, cut off or nested too deeply at line {line}: {_EXPECTED}")
    try:
        transcript = _read(found)
    except RecursionError:
        raise Refusal(f"is nested too deeply: {_EXPECTED}") from None
    if not _has_agent(transcript):
        lack = "holds no step" if transcript.record else "is not a transcript with a step"
        raise Refusal(f"{lack} of the agent's: {_EXPECTED}")
    return transcript


def read_output(output: str) -> Transcript:
    """What a program printed: a transcript, or else simply its answer. Never raises."""
    answer = whole_characters(output).removeprefix("\ufeff").strip()
    plain = Transcript(record=[Said(type="message", text=answer)] if answer else [])
    text = outside_fences(without_lone_surrogates(answer))
    with suppress(RecursionError):
        # Millions of other values would fill the memory. Two are enough to tell that there are several.
        found = [one for index, one in enumerate(values_in(text)) if index < 2 or _is_known(one)]
        if _has_agent(transcript := _read(found)):
            if not _is_example(found, text, transcript):
                return transcript
            # An example cannot be told from a call that was made, and a lost call would pass a check wrongly.
            plain.record[:0] = [step for step in transcript.record if step.type == "tool_call"]
    return plain


def _is_known(one: Found) -> bool:
    return any(reader.recognises(entry) for entry in mappings(one.value) if entry for reader in _FORMATS)


def _read(found: list[Found]) -> Transcript:
    """Of a broken value, what can be read counts only if it holds a call."""
    groups: dict[ModuleType, list[Entry]] = {}
    for one in found:
        if one.whole or any(step.type == "tool_call" for step in _read([one._replace(whole=True)]).record):
            for entry in mappings(one.value):
                if reader := next((reader for reader in _FORMATS if reader.recognises(entry)), None):
                    groups.setdefault(reader, []).append(entry)
    parts = [reader.read(entries) for reader, entries in groups.items()]
    return Transcript(record=[step for part in parts for step in part.record], usage=total(p.usage for p in parts))


def _has_agent(transcript: Transcript) -> bool:
    return any(step.type in ("message", "reasoning", "tool_call") for step in transcript.record)


def _is_example(found: list[Found], text: str, transcript: Transcript) -> bool:
    if len(found) > 1:
        return False
    sides = has_sentence(text[: found[0].start]), has_sentence(text[found[0].end :])
    return any(sides) if len(transcript.record) == 1 else all(sides)
