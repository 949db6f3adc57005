"""Tools whose results are written in the project file."""

import json
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, JsonValue, field_validator, model_validator

from jurat_domain.arguments import includes
from jurat_domain.base import JsonObject, Model, Text, restore_unquoted

Output = str | JsonObject | Annotated[list[JsonValue], BeforeValidator(restore_unquoted)]


class Outcome(Model):
    result: Output | None = Field(None, description="Text, or an object or a list, which the model gets as JSON.")
    error: Text | None = Field(None, description="In place of a result: the call fails with this text.")

    @model_validator(mode="after")
    def _not_both(self) -> Self:
        if self.result is not None and self.error is not None:
            raise ValueError("takes a result or an error, not both")
        return self

    @property
    def is_given(self) -> bool:
        return self.result is not None or self.error is not None

    @property
    def text(self) -> str:
        if self.error:
            return self.error
        return self.result if isinstance(self.result, str) else json.dumps(self.result, ensure_ascii=False)


class CannedResult(Outcome):
    when: JsonObject = Field(description="Arguments that the call must have. It may have more.")

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if not self.is_given:
            raise ValueError("needs a result or an error")
        return self


class CannedTool(Outcome):
    name: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    description: Text | None = None
    parameters: JsonObject = Field({"type": "object", "properties": {}}, description="A JSON Schema of the arguments.")
    results: list[CannedResult] = Field(
        [], max_length=10_000, description="The first that matches is used; otherwise the tool's own result or error."
    )

    @field_validator("parameters")
    @classmethod
    def _describes_an_object(cls, schema: JsonObject) -> JsonObject:
        if schema.get("type") != "object":
            raise ValueError("should be a JSON Schema with 'type: object'")
        return schema

    @model_validator(mode="after")
    def _has_outcome(self) -> Self:
        if not (self.is_given or self.results):
            raise ValueError("needs a result, an error or results")
        return self

    def answer(self, arguments: dict[str, JsonValue]) -> Outcome:
        for canned in self.results:
            if includes(arguments, canned.when):
                return canned
        return self if self.is_given else Outcome(error=f"{self.name} has no result for these arguments")
