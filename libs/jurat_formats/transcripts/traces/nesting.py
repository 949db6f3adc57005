"""Finds the spans of a trace that stand for the same call, and those that are a subagent's work."""

from bisect import bisect_right
from collections import defaultdict
from itertools import accumulate

from jurat_domain.record import ToolCall
from jurat_formats.transcripts.reading import is_unread, steps_in
from jurat_formats.transcripts.traces.span import Span

_CLOCK_SKEW = 1_000_000


def model_calls(spans: list[Span]) -> list[Span]:
    """Give a span for each call of a model. Of those that wrap one call, the innermost gets the content of all."""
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
    if not (inner.start < outer.end and inner.end <= outer.end + _CLOCK_SKEW):
        return False
    is_same = _reply(inner) == _reply(outer) and inner.name != outer.name
    return is_same or (inner.parent == outer.id and not (_reply(inner) and _reply(outer)))


def _reply(span: Span) -> list[str]:
    steps = (step for step in steps_in(span.output or []) if step.type != "reasoning")
    texts = (step.name if isinstance(step, ToolCall) else step.text for step in steps)
    return [text for text in texts if text]


def delegated(spans: list[Span], tools: list[Span]) -> set[str]:
    """Give the ids of the spans under a tool, or under an agent that ran within the time of a tool."""
    starts = [tool.start for tool in tools]
    ends = list(accumulate((tool.end for tool in tools), max))
    children = defaultdict(list)
    waiting = [tool.id for tool in tools if tool.id]
    for span in spans:
        children[span.parent].append(span.id)
        if span.kind == "agent" and (before := bisect_right(starts, span.start - 1)) and span.end <= ends[before - 1]:
            waiting.append(span.id)
    found = set()
    while waiting:
        parent = waiting.pop()
        found.add(parent)
        waiting += children.pop(parent, [])
    return found
