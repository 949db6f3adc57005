"""One record from the spans of a trace, which repeat each other and come in any order."""

from bisect import bisect_right
from collections import defaultdict, deque
from itertools import accumulate

from jurat_domain.record import Record, Said, ToolCall, Transcript, quotable
from jurat_formats.transcripts.fields import Entry, first, mappings
from jurat_formats.transcripts.spans import Span, spans_in
from jurat_formats.transcripts.steps import call, result, without_words
from jurat_formats.transcripts.tokens import total

_ARGUMENTS = ("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "input.value")
_RESULT = ("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "output.value")


def recognises(entry: Entry) -> bool:
    return "resourceSpans" in entry or any(
        "resource" in batch or "scopeSpans" in batch or "instrumentationLibrarySpans" in batch
        for batch in mappings(entry.get("batches"))
    )


def read(entries: list[Entry]) -> Transcript:
    unique = {(span.id, span.name, span.start): span for entry in entries for span in spans_in(entry)}
    spans = sorted(unique.values(), key=lambda span: (span.start, -span.end))
    models, tools = _model_calls(spans), [s for s in spans if s.kind == "tool" and "(merged" not in s.name]
    delegated = _delegated(spans, tools)
    moments = [(s.start, s.end, "model", s) for s in models] + [(s.start, s.end, "call", s) for s in tools]
    story = _Story()
    for _, _, what, span in sorted(moments + [(s.end, s.end, "result", s) for s in tools], key=lambda m: m[:2]):
        if what == "model":
            story.model(span, models[span], span.id in delegated)
        elif what == "call":
            story.call(span)
        else:
            story.result(span)
    usage = total(span.usage() for span in models)
    if not usage.tokens:
        usage = total(span.usage() for span in spans if span.kind == "agent" and span.id not in delegated)
    return Transcript(record=story.record, usage=usage)


def _model_calls(spans: list[Span]) -> dict[Span, Record]:
    """Each with its output. Of spans that wrap one call, the innermost is kept, with the attributes of all."""
    outputs: dict[Span, Record] = {}
    for span in (span for span in spans if span.kind == "model"):
        output, outer = span.messages("output"), next(reversed(outputs), None)
        if outer and span.start < outer.end and span.end <= outer.end + 1_000_000:
            same = _gist(output) == _gist(outputs[outer]) and span.name != outer.name
            if same or (span.parent == outer.id and not (output and outputs[outer])):
                span.attributes = outer.attributes | span.attributes
                earlier = outputs.pop(outer)
                output = output or earlier
        outputs[span] = output
    return outputs


def _gist(record: Record) -> list[str]:
    return [step.name if isinstance(step, ToolCall) else step.text for step in record if step.type != "reasoning"]


def _delegated(spans: list[Span], tools: list[Span]) -> set[str]:
    """Spans under a tool, or under an agent that ran within the time of a tool."""
    starts, ends = [tool.start for tool in tools], list(accumulate((tool.end for tool in tools), max))
    children = defaultdict(list)
    waiting = [tool.id for tool in tools]
    for span in spans:
        children[span.parent].append(span.id)
        if span.kind == "agent" and (before := bisect_right(starts, span.start - 1)) and span.end <= ends[before - 1]:
            waiting.append(span.id)
    found = set()
    while waiting:
        found.add(parent := waiting.pop())
        waiting += children.pop(parent, [])
    return found


class _Story:
    """The record so far, and what is in it: each call of a model repeats the steps before it."""

    def __init__(self) -> None:
        self.record: Record = []
        self.asked: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
        self.running: dict[Span, str | None] = {}
        self.called: set[str | None] = set()
        self.answered: set[str | None] = set()
        self.made: set[str] = set()
        self.prompt: tuple[int, Record] = (0, [])
        self.begun = False

    def model(self, span: Span, output: Record, delegated: bool) -> None:
        history = span.messages("input")
        news = max((i + 1 for i, step in enumerate(history) if step.type != "user"), default=0)
        prompt = (len(history), history[news:])
        opening = not self.begun and not delegated
        for index, step in enumerate(history):
            if isinstance(step, Said):
                fresh = opening or (index >= news and not delegated and prompt != self.prompt)
            else:
                seen = self.called if isinstance(step, ToolCall) else self.answered
                fresh = step.call_id not in seen if step.call_id else opening
                seen.add(step.call_id)
                # Some instrumentations give a call another id when they repeat it.
                fresh = fresh and not (isinstance(step, ToolCall) and quotable(step) in self.made)
            self.record += [step] if fresh else []
        if not delegated:
            self.begun, self.prompt = self.begun or bool(history), prompt
        for step in output:
            if isinstance(step, ToolCall):
                self.asked[step.name].append(step)
                self.called.add(step.call_id)
                self.made.add(quotable(step))
        self.record += without_words(output) if delegated else output

    def call(self, span: Span) -> None:
        name = first(span.attributes, "gen_ai.tool.name", "tool.name") or span.name.removeprefix("execute_tool ")
        link = first(span.attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id")
        made = call(link, name, first(span.attributes, *_ARGUMENTS))
        if asked := self.asked[made.name]:
            near = [asked[index] for index in range(min(len(asked), 50))]
            same_id = [c for c in near if link and c.call_id == link]
            made = (same_id or [c for c in near if c.arguments == made.arguments] or near)[0]
            asked.remove(made)
        else:
            self.record.append(made)
        self.called.add(made.call_id)
        self.made.add(quotable(made))
        self.running[span] = made.call_id

    def result(self, span: Span) -> None:
        output, link = first(span.attributes, *_RESULT), self.running[span]
        failed = span.status.get("code") in (2, "STATUS_CODE_ERROR")
        if output is not None or failed:
            self.record.append(result(link, span.status.get("message") if output is None else output, failed or None))
            self.answered.add(link)
