"""An answer that is a JSON object, and also holds what the agent was given."""

import json
from contextlib import suppress

from pydantic import JsonValue

from jurat_domain.text import parse_json, strings_in

_ANSWERS = {"answer", "final_answer", "generation", "response", "reply", "output", "result"}
_NOT_SAID = {"question", "input", "prompt", "context", "contexts", "documents", "docs", "reasoning", "thought"}
_CITED = {"sources", "source_documents", "citations"}
_WORDS_OF_A_PASSAGE = 3


def without_given(answer: str) -> str | None:
    """Drop the question, the retrieved text and the reasoning from a JSON answer. None if it has none of these."""
    if not answer.startswith("{"):
        return None
    with suppress(ValueError):
        fields = parse_json(answer)
        if isinstance(fields, dict) and not _ANSWERS.isdisjoint(fields):
            said = {key: _names_in(v) if key in _CITED else v for key, v in fields.items() if key not in _NOT_SAID}
            return json.dumps(said, ensure_ascii=False) if said != fields else None
    return None


def _names_in(sources: JsonValue) -> JsonValue:
    """To name a source is part of the answer, and its text is not."""
    return [text for text in strings_in(sources) if len(text.split()) < _WORDS_OF_A_PASSAGE]
