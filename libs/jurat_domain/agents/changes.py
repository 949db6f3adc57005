"""What differs between two agent versions."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, JsonValue

from jurat_domain.agents.word_diff import Piece, word_diff
from jurat_domain.base import Model
from jurat_domain.text import text_or_empty
from jurat_domain.versions import AgentVersion


class FieldChange(Model):
    field: str = Field(description="A dotted path in the definition, in which a tool goes by its name.")
    base: JsonValue
    new: JsonValue

    def words(self) -> list[Piece]:
        return word_diff(text_or_empty(self.base), text_or_empty(self.new))


class AgentChanges(Model):
    definition: list[FieldChange]
    sources: dict[str, Literal["added", "removed", "changed"]] = Field(description="By path.")

    @classmethod
    def between(cls, base: AgentVersion, new: AgentVersion) -> Self:
        definitions = (v.definition.model_dump(mode="json", exclude={"id", "name"}) for v in (base, new))
        before, after = (v.sources.files if v.sources else {} for v in (base, new))
        sources = {path: "changed" for path in before if before[path] != after.get(path)}
        sources |= dict.fromkeys(after.keys() - before, "added")
        sources |= dict.fromkeys(before.keys() - after, "removed")
        return cls(definition=list(_changes((), *definitions)), sources=dict(sorted(sources.items())))


def _changes(path: tuple[str, ...], base: JsonValue, new: JsonValue) -> Iterator[FieldChange]:
    if isinstance(base, dict) and isinstance(new, dict):
        for key in base | new:
            yield from _changes((*path, key), base.get(key), new.get(key))
    elif (before := _by_name(base)) and (after := _by_name(new)):
        yield from _changes(path, before, after)
        if [name for name in before if name in after] != [name for name in after if name in before]:
            yield FieldChange(field=".".join(path), base=[*before], new=[*after])
    elif base != new:
        yield FieldChange(field=".".join(path), base=base, new=new)


def _by_name(items: JsonValue) -> dict[str, JsonValue] | None:
    """Key a list such as `tools` by its items' names, so that a change says which item it is in."""
    if not isinstance(items, list):
        return None
    named: dict[str, JsonValue] = {
        str(item["name"]): item for item in items if isinstance(item, dict) and "name" in item
    }
    return named if len(named) == len(items) else None
