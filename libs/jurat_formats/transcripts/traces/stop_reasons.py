"""Finds a model's reply that was cut off, or whose stream broke off without an error."""

import re

from jurat_domain.replies import Fault
from jurat_formats.transcripts.fields import Entry, first, label, listed
from jurat_formats.transcripts.reading import UNFINISHED, Items
from jurat_formats.transcripts.stops import take_stop_fault
from jurat_formats.transcripts.traces.span import Span, read_messages
from jurat_formats.transcripts.values import decoded

_KEYS = ("gen_ai.response.finish_reasons", "ai.response.finishReason", "llm.finish_reason")
# OpenAI's chunks, and LangChain's copy of its reply, have a stop reason unless the stream broke off.
_OPENAI_REPLY = re.compile(r'"object": ?"chat\.completion\.chunk"|"model_provider": ?"openai"')
_REASON_IN_JSON = re.compile(r'"(?:finish_reason|status)": ?"\w')


def stated_reason(attributes: Entry) -> str:
    return label(next(iter(listed(decoded(first(attributes, *_KEYS)))), None))


def stop_faults(span: Span, attributes: Entry) -> Items:
    """Check how the span's reply ended, given all of its attributes."""
    reason, response = stated_reason(attributes), label(attributes.get("output.value"))
    if stated := take_stop_fault({"finish_reason": reason}):
        return stated
    if reason and "native_finish_reason" not in response:
        return []
    # OpenInference may report the reason only in the provider's raw response.
    in_response = read_messages(response, "output") if response else []
    if cut := [item for item in in_response if isinstance(item, Fault) and item.cause == "agent"]:
        return [*cut]
    is_stream = first(attributes, "gen_ai.is_streaming", "llm.is_streaming") is True
    owes_reason = is_stream or _OPENAI_REPLY.search(response)
    has_ended = span.usage.tokens or _has_reason_in_reply(attributes)
    return [UNFINISHED] if span.output and owes_reason and not has_ended else []


def _has_reason_in_reply(attributes: Entry) -> bool:
    if attributes.get("gen_ai.completion.0.finish_reason"):
        return True
    return any(_REASON_IN_JSON.search(label(attributes.get(key))) for key in ("output.value", "gen_ai.output.messages"))
