"""Reads a provider's reply, streamed or not, with the readers of transcripts."""

import re
from collections import defaultdict
from dataclasses import dataclass

from jurat_domain.record import Transcript
from jurat_domain.text import as_text
from jurat_domain.usage import Usage
from jurat_formats.transcripts import conversation
from jurat_formats.transcripts.call_order import mark_one_reply
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.reading import Items, ended_by_done, join_runs, transcript_of
from jurat_formats.transcripts.tokens import amount, usage_of
from jurat_llm.call import RequestFailed
from jurat_llm.models import Models
from jurat_runner.gateway.requests import parsed

_DATA = re.compile(rb"^data: ?(.*)", re.MULTILINE)
_DONE = re.compile(rb"\[DONE\]\s*\Z")
# The other fields of an OpenAI response repeat the request.
_RESPONSE_KEYS = ("id", "object", "model", "output", "status", "incomplete_details", "error", "usage")


@dataclass
class Reply:
    """A reply's JSON values: one for a plain reply, or the events of a stream."""

    values: list[Entry]
    is_done: bool = False
    """Whether `[DONE]` closed the stream."""
    has_unread_data: bool = False

    @classmethod
    def of(cls, body: bytes) -> "Reply":
        if body.lstrip().startswith(b"{"):
            return cls(mappings([parsed(body)]))
        lines = [line for line in _DATA.findall(body) if line.strip() not in (b"", b"[DONE]")]
        values = mappings([parsed(line) for line in lines])
        return cls(values, bool(_DONE.search(body[-100:])), len(values) < len(lines))

    def field(self, name: str) -> str:
        """Find a field such as the id or the model, which a stream gives at its start."""
        return next(filter(None, (label(_inner(value).get(name)) for value in self.values[:3])), "")

    def failure(self) -> RequestFailed | None:
        """Find an error that came with HTTP 200, as it must once a stream has begun."""
        if not self.values or self.has_unread_data:
            return RequestFailed("the reply is not JSON, or is broken", 502)
        for value in self.values[-3:]:
            if error := _inner(value).get("error") or (value if value.get("type") == "error" else None):
                code = label(mapping(error).get("code"))
                return RequestFailed(as_text(error), int(code) if re.fullmatch(r"[45]\d\d", code) else 502)
        return None

    def usage(self, requested_model: str, models: Models) -> Usage | None:
        counts: Entry = {}
        for value in self.values[:1] + self.values[-5:]:
            counts |= {name: count for name, count in mapping(_inner(value).get("usage")).items() if count}
        usage = usage_of(counts)
        if not usage.tokens and usage.cost is None:
            return None
        if usage.cost is None:
            prices = map(models.price_of_reported, filter(None, (self.field("model"), requested_model)))
            if price := next(filter(None, prices), None):
                usage.cost = price.of(usage) + price.of(Usage(input_tokens=_cache_surcharge(counts)))
        return usage

    def transcript(self) -> Transcript:
        """Read the steps, which empties the values."""
        items: Items = []
        for values in _by_choice([value for value in self.values if value.get("type") != "error"]):
            items += join_runs(conversation.read(list(map(_without_request, values)))) + leftovers(values)
        transcript = transcript_of(ended_by_done(items) if self.is_done else items)
        mark_one_reply(transcript.record)
        return transcript


def _inner(value: Entry) -> Entry:
    if value.get("type") == "message_start":
        return mapping(value.get("message"))
    return mapping(value.get("response")) or value


def _cache_surcharge(counts: Entry) -> int:
    """Give in input tokens what Anthropic adds for writing to its cache: 25%, or 100% for an hour."""
    written = amount(counts.get("cache_creation_input_tokens")) or 0
    for_an_hour = amount(mapping(counts.get("cache_creation")).get("ephemeral_1h_input_tokens")) or 0
    return round(max(0, written - for_an_hour) / 4 + for_an_hour)


def _without_request(value: Entry) -> Entry:
    response = _inner(value)
    if response.get("object") == "response" or "response" in value:
        for name in response.keys() - _RESPONSE_KEYS:
            del response[name]
    return value


def _by_choice(values: list[Entry]) -> list[list[Entry]]:
    """Separate the alternatives that `n` asks for. The program may act on any of them."""
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for value in values:
        first, *others = mappings(value.get("choices")) or [{}]
        if others:
            value["choices"] = [first]
        groups[label(first.get("index") or 0)].append(value)
        for position, choice in enumerate(others, 1):
            groups[label(choice.get("index") or position)].append({"choices": [choice]})
    return list(groups.values())
