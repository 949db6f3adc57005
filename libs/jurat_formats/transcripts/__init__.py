"""Reads transcripts. `formats.py` lists the formats, and `fields.py` says how nothing gets lost."""

import json

from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.replies import reported_fault
from jurat_domain.text import whole_characters, without_lone_surrogates
from jurat_formats.transcripts import lines
from jurat_formats.transcripts.envelopes import is_blank_answer, is_chain_result, is_provider_error, read_envelope
from jurat_formats.transcripts.fields import mapping
from jurat_formats.transcripts.formats import Source
from jurat_formats.transcripts.literals import with_literals_as_json
from jurat_formats.transcripts.printed import Printed, scan
from jurat_formats.transcripts.reading import Items, Leftover, Reading, as_one, step_type, transcript_of, unreadable
from jurat_formats.transcripts.steps import BLANK, said
from jurat_formats.transcripts.values import decoded

_EXPECTED = (
    "expected JSON or JSON Lines with the messages of OpenAI, Anthropic, Gemini, Bedrock, LangChain, Pydantic AI or "
    "the Vercel AI SDK, or a log of Claude Code, Codex, SWE-agent, OpenHands, Inspect, Langfuse, ATIF or OTLP"
)


def read_runs(source: object) -> list[Transcript]:
    """Read each run in parsed JSON, or in text that holds JSON or JSON Lines. Raises only Refusal."""
    runs = _runs_in(source)
    transcripts = [transcript_of(run.items) for run in runs]
    _require_agent(transcripts)
    if len(runs) > 1:
        for position, (run, transcript) in enumerate(zip(runs, transcripts, strict=True), 1):
            transcript.name = run.name[:200] or str(position)
    return transcripts


def read_transcript(source: object) -> Transcript:
    """Read all of a source as one run, for where it is known to be one. Raises only Refusal."""
    transcript = transcript_of(as_one(_runs_in(source)))
    _require_agent([transcript])
    return transcript


def read_output(output: str) -> Transcript:
    """Read what a program printed: a transcript, or else simply its answer. Never raises."""
    text = whole_characters(output).removeprefix("\ufeff").strip()
    try:
        printed = scan(without_lone_surrogates(text))
        items = as_one(printed.runs())
    except RecursionError:
        return transcript_of([unreadable("JSON that is nested so deeply")])
    if not printed.source:
        items = _read_plain(text)
    elif _is_example(printed, items):
        items = [*said("message", text)]
    return transcript_of(items)


def read_value(value: object) -> Items:
    """Read what an agent returned, emptying it. Text is its answer, and so is JSON that is no transcript."""
    source = Source()
    if source.add(value):
        return source.read_as_one()
    if is_chain_result(value):
        return read_envelope(mapping(value), [])
    if is_blank_answer(value):
        return [BLANK]
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # What an agent says cannot pass for what it did, so text is never read as a transcript.
    return [*said("message", text), *filter(None, [lines.unread_messages(text)])]


def _read_plain(output: str) -> Items:
    """Read output that holds no messages. Its log lines are kept, but are no part of the answer."""
    answer, logs = lines.split_plain_answer(output)
    faults = [lines.stated_cut(answer), lines.unread_messages(output), lines.unread_stream(answer)]
    rest: Items = [*map(Leftover, logs), *filter(None, faults)]
    value = decoded(with_literals_as_json(answer, is_chain_result))
    if is_chain_result(value):
        return read_envelope(value, []) + rest
    if is_blank_answer(value):
        return [BLANK, *rest]
    if is_provider_error(value) or lines.is_printed_error(answer):
        return [reported_fault(answer), *rest]
    return [*said("message", answer), *rest]


def _runs_in(source: object) -> list[Reading]:
    try:
        text = whole_characters(source if isinstance(source, str) else json.dumps(source))
    except (TypeError, ValueError, RecursionError):
        raise Refusal(f"cannot be read as JSON: {_EXPECTED}") from None
    try:
        printed = scan(without_lone_surrogates(text))
        if line := printed.broken_inside:
            raise Refusal(f"has JSON that is broken, cut off or nested too deeply at line {line}: {_EXPECTED}")
        return printed.runs()
    except RecursionError:
        raise Refusal(f"is nested too deeply: {_EXPECTED}") from None


def _require_agent(transcripts: list[Transcript]) -> None:
    steps = [step for transcript in transcripts for step in transcript.record]
    if any(step.type in ("message", "reasoning", "tool_call") for step in steps) or any(t.fault for t in transcripts):
        return
    lack = "holds no step" if steps else "is not a transcript with a step"
    raise Refusal(f"{lack} of the agent's: {_EXPECTED}")


def _is_example(printed: Printed, items: Items) -> bool:
    """Say whether the output is an answer that quotes one message amid its sentences."""
    if len(printed.gaps) != 2 or printed.broken or not any(map(lines.has_sentence, printed.gaps)):
        return False
    return [step_type(item) for item in items if not isinstance(item, Leftover)] == ["message"]
