"""Keeps templates as they were typed, so that an export can write them again."""

import json
from typing import Any

from pydantic import Field

from jurat_domain.base import Model
from jurat_domain.text import Unquoted


class Template(Model):
    table: str | None = Field(None, description="The file that has its rows.")
    source: str = Field(description="As JSON, with numbers as they were typed.")

    @classmethod
    def of(cls, written: Any, table: str | None = None) -> "Template":
        return cls(table=table, source=_as_json(written))

    def written(self) -> Any:
        return json.loads(self.source, parse_int=Unquoted, parse_float=Unquoted)


def _as_json(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_as_json(str(key))}:{_as_json(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_as_json, value)) + "]"
    if isinstance(value, Unquoted):
        return value.lower()
    return json.dumps(value, ensure_ascii=False, default=lambda model: model.model_dump(mode="json"))
