"""Reads how a run ended from the spans around its model calls: its answer, its error, or that a reply is missing."""

import re

from jurat_domain.record import ToolCall, quotable
from jurat_domain.replies import reported_fault
from jurat_domain.usage import Usage
from jurat_formats.transcripts import envelopes, langchain
from jurat_formats.transcripts.fields import first, mapping
from jurat_formats.transcripts.reading import WAITING, Items, Leftover, steps_in, unreadable, with_answer
from jurat_formats.transcripts.steps import said, text_of
from jurat_formats.transcripts.traces.span import Span, read_messages
from jurat_formats.transcripts.values import decoded

_PRINTED_OBJECT = re.compile(r"[\[{(<]|\w+[=(]\W|\w+\(\w+=")
_NO_LAST_REPLY = unreadable(
    "the end of the run: the model's last reply is not in the trace. If the run is meant to end in a tool call, "
    "set `output.value` on its root span"
)


def with_ending(items: Items, spans: list[Span], models: list[Span]) -> Items:
    """Add the outer spans' prompt, answer and error. `models` are the agent's own calls, without a subagent's."""
    ids = {span.id for span in spans} - {""}
    outer = [span for span in spans if span.kind in ("agent", "other") and span.parent not in ids]
    if all(root.returned is None for root in outer):
        outer = [*_last_turn(spans, models, outer), *outer]
    for span in outer:
        items = _with_span(items, span)
    return [*items, _NO_LAST_REPLY] if models and _lacks_last_reply(spans, models, outer) else items


def _last_turn(spans: list[Span], models: list[Span], roots: list[Span]) -> list[Span]:
    """Find the framework's own root under a root that says nothing, such as the span of a web request."""
    if not models:
        return []
    by_id = {span.id: span for span in spans}
    turn, parent = None, by_id.pop(models[-1].parent, None)
    while parent and parent not in roots:
        if parent.kind == "agent" or (parent.kind == "other" and parent.given is not None):
            turn = parent
        parent = by_id.pop(parent.parent, None)
    if turn is None:
        return []
    # A later span of the same name is a further turn, whose model calls did not come.
    return [span for span in spans if (span.name, span.parent) == (turn.name, turn.parent)][-1:]


def _with_span(items: Items, span: Span) -> Items:
    is_paused = langchain.is_paused_state(mapping(decoded(span.returned)))
    if span.returned is not None:
        items = _with_output(items, span.returned)
    if not steps_in(items):
        return items
    if is_paused:
        items = [*items, WAITING]
    if span.given is not None and not any(step.type == "user" for step in steps_in(items)):
        asked = envelopes.read_envelope(mapping(decoded(span.given)), []) or read_messages(span.given, "input")
        items = [*(step for step in steps_in(asked) if step.type == "user"), *items]
    if span.error is not None:
        items = [*items, reported_fault(span.error or f"the span '{span.name}' failed")]
    return items


def _with_output(items: Items, returned: object) -> Items:
    value, text = decoded(returned), text_of(returned)
    if not steps_in(items):
        return items + read_messages(returned, "output")
    answer = first(mapping(value), "answer", "output", "response", "reply")
    if isinstance(answer, str):
        value = text = answer
    if not isinstance(value, dict | list) and not _PRINTED_OBJECT.match(text):
        return with_answer(items, said("message", value if isinstance(value, str) else text))
    # Structured output is usually a framework's state that repeats the steps. Keep only new ones, as leftovers.
    known = set(map(quotable, steps_in(items)))
    again = steps_in(read_messages(returned, "output")) if isinstance(value, dict | list) else []
    new = [step for step in again if step.type in ("message", "tool_call") and quotable(step) not in known]
    is_conversation = any(step.type == "user" for step in again)
    if is_conversation and new and new[-1] is again[-1] and new[-1].type == "message":
        items = with_answer(items, [new.pop()])  # A node of the graph had the last word, and not the model.
    return items + [Leftover(quotable(step), "output") for step in new]


def _lacks_last_reply(spans: list[Span], models: list[Span], outer: list[Span]) -> bool:
    """Whether the model was due to reply again, and no outer span confirms that the run ended without that."""
    last = models[-1]
    if not last.parent:
        return False
    is_due = any(isinstance(item, ToolCall) for item in last.output or [])
    has_later_turn = any(span.parent and span.start > last.end for span in outer)
    if not (is_due or has_later_turn):
        return False
    if not any(span.returned is not None or span.stopped_at_calls for span in outer):
        return True
    return any(_counts_more_replies(span, spans) for span in outer)


def _counts_more_replies(outer: Span, spans: list[Span]) -> bool:
    """Whether a span's total, or the last reply in its output, has tokens that no model call during it reports."""
    during = [span.usage.tokens for span in spans if span.kind == "model" and outer.start <= span.start <= outer.end]
    if outer.usage.tokens > sum(during) and all(during):
        return True
    output = [] if outer.returned is None else read_messages(outer.returned, "output")
    steps = steps_in(output)
    ends_in_words = bool(steps) and steps[-1].type == "message"
    return ends_in_words and any(isinstance(item, Usage) and item.tokens for item in output[-1:])
