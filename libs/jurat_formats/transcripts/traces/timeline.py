"""Builds one run per trace. Spans may come in any order, and may repeat each other's content."""

import re
from collections import defaultdict, deque
from collections.abc import Container
from itertools import islice

from jurat_domain.arguments import includes
from jurat_domain.record import Record, Said, ToolCall, ToolResult, quotable
from jurat_domain.replies import Fault
from jurat_domain.text import shorten
from jurat_domain.usage import Usage
from jurat_formats.transcripts.fields import first, mapping
from jurat_formats.transcripts.reading import (
    Items,
    Leftover,
    Reading,
    ReplyUsage,
    is_unread,
    steps_in,
    unreadable,
)
from jurat_formats.transcripts.steps import as_subagent, call, documents, result, text_of
from jurat_formats.transcripts.traces.ending import with_ending
from jurat_formats.transcripts.traces.losses import cut_by_limit
from jurat_formats.transcripts.traces.nesting import delegated_ids, model_calls
from jurat_formats.transcripts.traces.span import Span, read_langchain_message
from jurat_formats.transcripts.values import decoded

# Matches `search` or `tool: search`, but not `ChatOpenAI`, `GET` or `main`.
_FUNCTION_NAME = re.compile(
    r"(?![A-Z][a-z]+[A-Z])(?!(?:GET|POST|PUT|DELETE|main)$)(?:tool\W{1,2}|tools/call |execute_tool )?[\w-]+"
)
_GRAPH_NODES = ("agent", "model", "tools")


def runs_of(spans: list[Span]) -> list[Reading]:
    traces: defaultdict[str, list[Span]] = defaultdict(list)
    seen = set()
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        key = (span.trace, span.id, span.name, span.start)
        if key not in seen or not span.id:
            traces[span.trace].append(span)
        seen.add(key)
    runs = [Reading(_run(spans), name) for name, spans in traces.items()]
    return [run for run in runs if any(steps_in([item]) or isinstance(item, Fault) for item in run.items)]


def _run(spans: list[Span]) -> Items:
    models = model_calls(spans)
    _mark_tools(spans, models)
    tools = [span for span in spans if span.call and "(merged" not in span.name]
    subagent_ids = delegated_ids(spans, tools)
    moments = [(span.start, span.end, "model", span) for span in models]
    moments += [(span.start, span.end, "call", span) for span in tools]
    moments += [(span.end, span.end, "result", span) for span in tools]
    moments += [(span.end, span.end, "documents", span) for span in spans if span.kind == "retriever"]
    timeline = _Timeline()
    for _, _, what, span in sorted(moments, key=lambda moment: moment[:2]):
        if what == "model":
            timeline.model(span, span.id in subagent_ids)
        elif what == "call":
            timeline.call(span)
        elif what == "result":
            timeline.result(span)
        else:
            timeline.items += span.output or _documents(span.returned)
    items = with_ending(timeline.items, spans, [span for span in models if span.id not in subagent_ids])
    # Name a loss first, since it is the cause of whatever else cannot be read.
    losses = [*cut_by_limit(spans), *(fault for span in spans for fault in span.losses)]
    return [*losses, *items, *_usage(spans, models, subagent_ids), *_span_leftovers(spans)]


def _usage(spans: list[Span], models: list[Span], subagent_ids: Container[str]) -> list[Usage]:
    """List the usage of each model call. If a call reports none, prefer the agent's total."""
    billed = [span for span in models if span.usage.tokens or span.error is None]
    replies: list[Usage] = [ReplyUsage(**vars(span.usage)) for span in billed]
    if replies and all(usage.tokens for usage in replies):
        return replies
    total = sum((span.usage for span in spans if span.kind == "agent" and span.id not in subagent_ids), Usage())
    return [total] if total.tokens >= sum(usage.tokens for usage in replies) else replies


def _mark_tools(spans: list[Span], models: list[Span]) -> None:
    """Mark an `other` span as a tool if a model called a tool of that name, and no tool span has the name."""
    asked = {item.name for span in models for item in span.output or [] if isinstance(item, ToolCall)}
    asked -= {span.call.name for span in spans if span.call}
    for span in spans:
        if span.kind == "other" and span.name in asked:
            span.kind, span.call = "tool", call(None, span.name, span.given)


def _documents(returned: object) -> Record:
    value = decoded(returned)
    return documents(first(mapping(value), "documents", "output") or value)


def _span_leftovers(spans: list[Span]) -> Items:
    """List the unread attributes, and the names of spans that may be tools. LangGraph's usual nodes are none."""
    callers = {span.parent for span in spans if span.kind in ("model", "tool")}
    nodes = {span for span in spans if span.name in _GRAPH_NODES and span.id in callers}
    unknown = (span for span in spans if span.kind == "other" and span not in nodes)
    functions = (span.name for span in unknown if _FUNCTION_NAME.fullmatch(span.name))
    return [*(item for span in spans for item in span.rest), *(Leftover(name, "span") for name in functions)]


class _Timeline:
    """Collects a run's steps once each, although every model call's input repeats the earlier steps."""

    def __init__(self) -> None:
        self.items: Items = []
        self._asked: defaultdict[str, deque[ToolCall]] = defaultdict(deque)
        self._running: dict[Span, str | None] = {}
        self._called: set[str | None] = set()
        self._answered: set[str | None] = set()
        self._seen: set[str] = set()
        self._prompt: tuple[int, list[str]] = (0, [])
        self._begun = False

    def model(self, span: Span, is_delegated: bool) -> None:
        self._add_history(span.history, is_delegated)
        output = _output(span)
        for item in output:
            if isinstance(item, ToolCall):
                self._asked[item.name].append(item)
                self._called.add(item.call_id)
            if isinstance(item, ToolCall | Said):
                self._seen.add(quotable(item))
        self.items += as_subagent(output) if is_delegated else output

    def _add_history(self, items: Items, is_delegated: bool) -> None:
        history = steps_in(items)
        prompt_start = max((index + 1 for index, step in enumerate(history) if step.type != "user"), default=0)
        prompt = (len(history), [step.text for step in history[prompt_start:]])
        opening = not self._begun and not is_delegated
        for index, step in enumerate(history):
            if isinstance(step, Said):
                is_new = opening or (index >= prompt_start and not is_delegated and prompt != self._prompt)
                if not is_new and step.type == "message" and step.text not in self._seen:
                    self.items.append(Leftover(step.text, "history"))
            else:
                is_new = self._is_new(step, opening)
            if is_new:
                self.items.append(step)
        self.items += filter(is_unread, items)
        if not is_delegated:
            self._begun |= bool(history)
            self._prompt = prompt

    def _is_new(self, step: ToolCall | ToolResult, opening: bool) -> bool:
        seen = self._called if isinstance(step, ToolCall) else self._answered
        is_known = bool(step.call_id) and step.call_id in seen
        seen.add(step.call_id)
        if isinstance(step, ToolResult):
            return not is_known if step.call_id else opening
        # Compare by content too: some instrumentations change or drop a call's id when they repeat the call.
        is_seen = quotable(step) in self._seen
        self._seen.add(quotable(step))
        return opening or not (is_known or is_seen)

    def call(self, span: Span) -> None:
        tool_call = span.call
        assert tool_call
        if asked := self._asked[tool_call.name]:
            near = list(islice(asked, 50))
            same_id = [each for each in near if tool_call.call_id and each.call_id == tool_call.call_id]
            same_arguments = [each for each in near if each.arguments == tool_call.arguments]
            matches = same_id or same_arguments or [each for each in near if _was_given(each, tool_call)] or near
            given, tool_call = tool_call, matches[0]
            asked.remove(tool_call)
            if isinstance(given.arguments, dict) and not includes(tool_call.arguments, given.arguments):
                self.items.append(Leftover(text_of(given.arguments), "the tool was given"))
        else:
            self.items.append(tool_call)
        self._called.add(tool_call.call_id)
        self._seen.add(quotable(tool_call))
        self._running[span] = tool_call.call_id

    def result(self, span: Span) -> None:
        call_id, failed = self._running[span], span.error is not None
        if span.returned is None and not failed:
            return
        found = result(call_id, span.error if span.returned is None else span.returned, failed or None)
        for item in read_langchain_message(span.returned):
            if isinstance(item, ToolResult):
                found = item.model_copy(update={"call_id": call_id, "is_error": item.is_error or failed})
        self.items += [found, *(span.output or [])]
        self._answered.add(call_id)


def _was_given(asked: ToolCall, run: ToolCall) -> bool:
    """Match a tool's input that has defaults added, or is only the value of its one argument, as LangChain's is."""
    if not isinstance(asked.arguments, dict):
        return False
    if isinstance(run.arguments, dict):
        return includes(run.arguments, asked.arguments)
    return [text_of(decoded(value)) for value in asked.arguments.values()] == [text_of(run.arguments)]


def _output(span: Span) -> Items:
    if span.error is not None:
        return [*(span.output or []), Fault(cause="provider", message=f"a call of the model failed: {span.error}")]
    if span.output is None:
        return [unreadable(f"the reply in the span '{shorten(span.name, 80)}': its content was not captured")]
    return span.output
