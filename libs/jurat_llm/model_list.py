"""Looks a model up in LiteLLM's list of prices, windows and abilities."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic_core import from_json

from jurat_llm import direct, lite


@cache
def list_entry(model: str) -> dict[str, Any]:
    """Return the model's entry, which is empty for an unlisted model."""
    entries = _entries(model)
    return entries.get(model) or entries.get(model.partition("/")[2]) or {}


def _entries(model: str) -> Any:
    """Return the whole list. For a direct call, read LiteLLM's JSON file to avoid the 1.5 s import."""
    if direct.handles(model) and (spec := find_spec("litellm")) and spec.origin:
        with suppress(FileNotFoundError):
            return from_json(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    lite.import_litellm()
    return lite.PRICES
