"""Reads what is new in a request. Each repeats the whole history, which would be slow to read again."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic_core import from_json, to_json

from jurat_domain.record import Record, Said
from jurat_domain.text import parse_json
from jurat_formats.transcripts.conversation import read_item
from jurat_formats.transcripts.fields import Entry, label, mapping, mappings
from jurat_formats.transcripts.leftovers import leftovers
from jurat_formats.transcripts.reading import Leftover, steps_in

Fingerprint = tuple[int, int]
"""The hash of a history's item, and how many equal items come before it."""

_STREAMS = re.compile(rb'"stream"\s*:\s*true')
_WORD = re.compile(r"\b[^\W\d]+\b")


@dataclass
class History:
    """A request's steps, without most of those that an answered request had."""

    steps: Record = field(default_factory=list)
    opening: int = 0
    """How many of the steps come before the model's first."""
    fingerprints: list[Fingerprint] = field(default_factory=list)
    continues: str | None = None
    """The id of a response or conversation whose history the provider keeps."""
    purpose: frozenset[str] = frozenset()
    """What tells the program's calls apart, such as its main loop from a title, whichever API they use."""


def parsed(source: bytes) -> Any:
    """Parse JSON, or return None."""
    try:
        return from_json(source, allow_inf_nan=False, cache_strings="keys")
    except ValueError:
        try:
            return parse_json(source)  # Slower, but mends broken Unicode.
        except ValueError:
            return None


class Request:
    """A request's body. It is parsed late, so that the provider can start on a long one meanwhile."""

    def __init__(self, body: bytes) -> None:
        self.body = body

    @cached_property
    def fields(self) -> Entry:
        return mapping(parsed(self.body))

    @property
    def model(self) -> str:
        return label(self.fields.get("model"))

    @property
    def continues(self) -> str | None:
        conversation = self.fields.get("conversation")
        stored = self.fields.get("previous_response_id") or mapping(conversation).get("id", conversation)
        return label(stored) or None

    @property
    def is_fetched_later(self) -> bool:
        return b'"background"' in self.body and bool(self.fields.get("background") and not self.fields.get("stream"))

    def asking_for_usage(self) -> bytes | None:
        """If this is a chat stream that would not tell its tokens, return a body that asks for them."""
        if not _STREAMS.search(self.body) or self.fields.get("stream") is not True:
            return None
        if "stream_options" not in self.fields:
            return self.body.rstrip()[:-1] + b',"stream_options":{"include_usage":true}}'
        options = mapping(self.fields["stream_options"])
        if options.get("include_usage"):
            return None
        return to_json(self.fields | {"stream_options": options | {"include_usage": True}})

    def read_history(self, key: str, seen: set[Fingerprint]) -> History:
        """Read the items that are not in `seen`, and all that follow the model's last. Reading empties them."""
        given = self.fields.get(key)
        items = [{"role": "user", "content": given}] if isinstance(given, str) else mappings(given)
        history = History(continues=self.continues, purpose=self._purpose(items))
        first_reply = next((n for n, item in enumerate(items) if _is_from_model(item)), len(items))
        last_reply = next((n for n in reversed(range(len(items))) if _is_from_model(items[n])), -1)
        counts: dict[int, int] = {}
        for position, content in enumerate(map(hash, map(to_json, items))):
            counts[content] = count = counts.get(content, -1) + 1
            if (content, count) not in seen or position > last_reply:
                history.fingerprints.append((content, count))
                history.steps += _steps_of(items[position])
                if position < first_reply and not history.continues:
                    history.opening = len(history.steps)
        return history

    def _purpose(self, items: list[Entry]) -> frozenset[str]:
        """Return the names of the tools, or else the words of the system prompt, without its dates and numbers."""
        if tools := mappings(self.fields.get("tools")):
            return frozenset(label((mapping(tool.get("function")) or tool).get("name")) for tool in tools)
        prompts = [self.fields.get("system"), self.fields.get("instructions")]
        prompts += [item.get("content") for item in items[:2] if item.get("role") in ("system", "developer")]
        texts = [prompt for prompt in prompts if isinstance(prompt, str)]
        texts += [label(part.get("text")) for prompt in prompts for part in mappings(prompt)]
        return frozenset(_WORD.findall(" ".join(texts)))


def _is_from_model(item: Entry) -> bool:
    return item.get("role") == "assistant" or label(item.get("type")).endswith("_call")


def _steps_of(item: Entry) -> Record:
    items = read_item(item) + leftovers(item)
    steps = steps_in(items)
    if not steps and (unknown := [f"{each.field}: {each.text}" for each in items if isinstance(each, Leftover)]):
        return [Said(type="user", text="\n".join(unknown))]
    return steps
