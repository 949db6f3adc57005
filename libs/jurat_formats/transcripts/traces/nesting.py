"""Finds nested spans that record one model call, and spans that are a subagent's work."""

from bisect import bisect_left
from collections import defaultdict
from itertools import accumulate

from jurat_domain.record import ToolCall
from jurat_formats.transcripts.reading import is_unread, steps_in
from jurat_formats.transcripts.traces.span import Span

_CLOCK_SKEW_NS = 1_000_000


def model_calls(spans: list[Span]) -> list[Span]:
    """Return one span per model call. Of nested spans, keep the innermost and fill its gaps from the outer ones."""
    calls: list[Span] = []
    for span in (span for span in spans if span.kind == "model"):
        if calls and _wraps(outer := calls[-1], span):
            calls.pop()
            if _reply(span):
                span.output = [*(span.output or []), *filter(is_unread, outer.output or [])]
            else:
                span.output = outer.output or span.output
            span.history = span.history or outer.history
            span.usage = span.usage if span.usage.tokens else outer.usage
        calls.append(span)
    return calls


def _wraps(outer: Span, inner: Span) -> bool:
    if not (inner.start < outer.end and inner.end <= outer.end + _CLOCK_SKEW_NS):
        return False
    is_same = _reply(inner) == _reply(outer) and inner.name != outer.name
    return is_same or (inner.parent == outer.id and not (_reply(inner) and _reply(outer)))


def _reply(span: Span) -> list[str]:
    steps = (step for step in steps_in(span.output or []) if step.type != "reasoning")
    texts = (step.name if isinstance(step, ToolCall) else step.text for step in steps)
    return [text for text in texts if text]


def delegated_ids(spans: list[Span], tools: list[Span]) -> set[str]:
    """Return the ids of tool spans, of agent spans that ran during a tool span, and of all their descendants."""
    starts = [tool.start for tool in tools]
    ends = list(accumulate((tool.end for tool in tools), max))
    children = defaultdict(list)
    waiting = [tool.id for tool in tools if tool.id]
    for span in spans:
        children[span.parent].append(span.id)
        if span.kind == "agent":
            earlier_tools = bisect_left(starts, span.start)
            if earlier_tools and span.end <= ends[earlier_tools - 1]:
                waiting.append(span.id)
    found = set()
    while waiting:
        parent = waiting.pop()
        found.add(parent)
        waiting += children.pop(parent, [])
    return found
