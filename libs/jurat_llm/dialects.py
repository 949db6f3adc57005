"""Remembers which of Jurat's own request parameters each model takes."""

from dataclasses import dataclass
from typing import Any, Literal

from cachetools import TTLCache

from jurat_llm.model_list import list_entry

REMEMBERED_SECONDS = 3600

Format = Literal["json_schema", "json_object"]


@dataclass
class Dialect:
    response_format: Format | None = "json_schema"
    takes_temperature: bool = True
    reasons: bool = False
    """Whether the model thinks before it answers, which uses up its output limit."""

    def give_up(self, parameter: str, sent: dict[str, Any]) -> bool:
        """Stop sending a refused parameter, or fall back to a plainer value. Return False if there is none."""
        if parameter == "temperature":
            self.takes_temperature = False
        elif parameter == "response_format":
            # Requests that were in flight together are refused together, and must fall back only one step.
            if sent[parameter]["type"] == "json_object":
                self.response_format = None
            elif self.response_format == "json_schema":
                self.response_format = "json_object"
        else:
            return False
        return True


class Dialects:
    def __init__(self) -> None:
        self._known: TTLCache[str, Dialect] = TTLCache(1000, REMEMBERED_SECONDS)

    def of(self, model: str) -> Dialect:
        return self._known.setdefault(model, Dialect(reasons=bool(list_entry(model).get("supports_reasoning"))))
