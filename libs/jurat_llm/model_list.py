"""Looks a model up in LiteLLM's list of prices, windows and abilities."""

import re
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic_core import from_json

_FILE = "model_prices_and_context_window_backup.json"
_OPENAI_REASONER = re.compile(r"(openai|azure)/(gpt-5|o\d)")


@lru_cache(1000)
def list_entry(model: str) -> dict[str, Any]:
    """Return the model's entry, which is empty for an unlisted model. Read the file, as importing takes 1.5 s."""
    spec = find_spec("litellm")
    assert spec and spec.origin
    entries = from_json(Path(spec.origin).with_name(_FILE).read_bytes())
    return entries.get(model) or entries.get(model.partition("/")[2]) or {}


def is_openai_reasoner(model: str) -> bool:
    """Say whether this is one of OpenAI's reasoning models, which refuse `max_tokens` and most temperatures."""
    entry = list_entry(model)
    is_listed_as_one = entry.get("litellm_provider") == "openai" and entry.get("supports_reasoning")
    return bool(is_listed_as_one or _OPENAI_REASONER.match(model))
