"""Reads transcripts. `formats.py` lists the formats, and `fields.py` explains how unknown fields are kept."""

import json

from jurat_domain.record import Transcript
from jurat_domain.refusals import Refusal
from jurat_domain.replies import Fault, reported_fault
from jurat_domain.text import repair_surrogates, without_lone_surrogates
from jurat_formats.transcripts import lines
from jurat_formats.transcripts.envelopes import (
    documents_beside_answer,
    has_answer_key,
    is_chain_result,
    is_provider_error,
    read_envelope,
)
from jurat_formats.transcripts.fields import mapping
from jurat_formats.transcripts.formats import Source
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.literals import with_literals_as_json
from jurat_formats.transcripts.no_answer import is_blank_answer, job_fault
from jurat_formats.transcripts.printed import Printed, scan
from jurat_formats.transcripts.reading import (
    NO_USAGE,
    Items,
    Leftover,
    Reading,
    join_runs,
    step_type,
    transcript_of,
    unreadable,
)
from jurat_formats.transcripts.steps import BLANK, said
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.values import decoded, values_in

_EXPECTED = (
    "expected JSON or JSON Lines with the messages of OpenAI, Anthropic, Gemini, Bedrock, LangChain, Pydantic AI or "
    "the Vercel AI SDK, or a log of Claude Code, Codex, SWE-agent, OpenHands, Inspect, Langfuse, ATIF or OTLP"
)


def read_runs(source: object) -> list[Transcript]:
    """Read each run in parsed JSON, or in text that holds JSON or JSON Lines. Raises only Refusal."""
    runs = _runs_in(source)
    transcripts = [transcript_of(run.items) for run in runs]
    _require_agent_step(transcripts)
    if len(runs) > 1:
        for position, (run, transcript) in enumerate(zip(runs, transcripts, strict=True), 1):
            transcript.name = run.name[:200] or str(position)
    return transcripts


def read_transcript(source: object) -> Transcript:
    """Like `read_runs`, but join all runs into one transcript."""
    transcript = transcript_of(join_runs(_runs_in(source)))
    _require_agent_step([transcript])
    return transcript


def read_output(output: str) -> Transcript:
    """Read a program's output as a transcript, or else as a plain answer. Never raises."""
    text = repair_surrogates(output).removeprefix("\ufeff").strip()
    try:
        printed = scan(without_lone_surrogates(text))
        items = join_runs(printed.runs())
    except RecursionError:
        return transcript_of([unreadable("JSON that is nested so deeply")])
    if not printed.source:
        items = _read_plain(text)
    elif _only_quotes_a_message(printed, items):
        items = [*said("message", text)]
    if crash := lines.crash_fault(printed.gaps[-1]):
        items.append(crash)
    return transcript_of(items)


def read_value(value: object) -> Items:
    """Read an agent's return value, removing the fields read. Text, or JSON of no known format, is the answer."""
    source = Source()
    if source.add(value):
        return source.read_joined()
    if is_chain_result(value):
        return read_envelope(mapping(value), [])
    if is_blank_answer(value):
        return _read_blank(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # Never parse text as a transcript, or an agent could fake tool calls by writing them.
    faults = filter(None, [lines.unread_messages(text), lines.crash_fault(text)])
    return [*documents_beside_answer(value), *_read_answer(text), *faults]


def _read_plain(output: str) -> Items:
    """Read output that is no transcript as the answer, and its log lines as leftovers."""
    answer, logs = lines.split_answer_and_logs(output)
    faults = [lines.unread_messages(output), lines.unknown_stream_fault(answer), lines.logged_failure(output, answer)]
    rest: Items = [*map(Leftover, logs), *filter(None, faults)]
    value = decoded(with_literals_as_json(answer, _is_result))
    if is_chain_result(value):
        return read_envelope(value, []) + rest
    if is_blank_answer(value):
        return _read_blank(value) + rest
    return [*documents_beside_answer(value), *_read_answer(answer), *rest]


def _is_result(value: object) -> bool:
    return is_chain_result(value) or is_blank_answer(value)


def _read_blank(value: object) -> Items:
    return [BLANK, *take_stop_fault(mapping(value)), *leftovers(value)]


def _read_answer(text: str) -> Items:
    """Read text as the answer, with any cut or failure that it states as JSON. An error alone is no answer."""
    if lines.is_printed_error(text):
        return [reported_fault(text)]
    if lines.is_only_logs(text):
        return [BLANK, Leftover(text)]
    items: Items = [*said("message", text)]
    if text.startswith('{"') and text.count("{") > text.count("}") and decoded(text) is text:
        items.append(Fault(cause="agent", message="the reply was cut off (its JSON does not end)"))
    for found in values_in(text) if text.startswith(("{", "[")) else ():
        if found.start == 0 and is_provider_error(found.value):
            return [reported_fault(text)]
        if found.start == 0 and (fault := job_fault(found.value)):
            items.append(fault)
        # A list is data, so put it under a key, where only a stop reason counts.
        entry = found.value if isinstance(found.value, dict) else {"list": found.value}
        items += take_stop_fault(entry, is_reply=has_answer_key(entry))
    return items


def _runs_in(source: object) -> list[Reading]:
    try:
        text = repair_surrogates(source if isinstance(source, str) else json.dumps(source))
    except (TypeError, ValueError, RecursionError):
        raise Refusal(f"cannot be read as JSON: {_EXPECTED}") from None
    try:
        printed = scan(without_lone_surrogates(text))
        if line := printed.broken_line:
            raise Refusal(f"has JSON that is broken, cut off or nested too deeply at line {line}: {_EXPECTED}")
        if not printed.source and text.lstrip().startswith("```"):
            raise Refusal(f"is in a code fence, so remove the ``` lines: {_EXPECTED}")
        return printed.runs()
    except RecursionError:
        raise Refusal(f"is nested too deeply: {_EXPECTED}") from None


def _require_agent_step(transcripts: list[Transcript]) -> None:
    steps = [step for transcript in transcripts for step in transcript.record]
    if any(step.type in ("message", "reasoning", "tool_call") for step in steps) or any(t.fault for t in transcripts):
        return
    lack = "holds no step" if steps else "is not a transcript with a step"
    raise Refusal(f"{lack} of the agent's: {_EXPECTED}")


def _only_quotes_a_message(printed: Printed, items: Items) -> bool:
    if len(printed.gaps) != 2 or printed.broken or not any(map(lines.has_sentence, printed.gaps)):
        return False
    return [step_type(item) for item in items if not isinstance(item, Leftover) and item is not NO_USAGE] == ["message"]
