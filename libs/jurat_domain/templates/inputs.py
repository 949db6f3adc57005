"""What a project may read from the files beside it."""

from collections.abc import Collection, Sequence
from typing import Any

from pydantic import Field

from jurat_domain.base import Model, Name
from jurat_domain.refusals import Refusal
from jurat_domain.workspace import Place

Rows = Sequence[tuple[str, dict[str, Any]]]
"""A table's rows, each with its place, such as "row 3"."""


class FileText(Model):
    """Stands for the text of a file."""

    file: Place = Field(description="Relative to the project file.")


class Table(Model):
    file: Place = Field(description="CSV, TSV, XLSX, JSON, JSONL or YAML, relative to the project file.")
    sheet: Name | None = Field(None, description="By default, the first that has the columns.")
    encoding: Name | None = Field(None, description="Such as cp1252. By default UTF-8 or UTF-16.")


class Inputs:
    """Reads no file, as on a server."""

    def text(self, name: str, is_from_data: bool = False, is_answer: bool = False) -> str:
        """Read a text. `is_from_data` says that a variable names it, and `is_answer` that the agent must not see it."""
        raise self._refusal(name)

    def rows(self, table: Table, columns: Collection[str]) -> Rows:
        """Read a table, whose header is the row that holds the most of `columns`."""
        raise self._refusal(table.file)

    def _refusal(self, name: str) -> Refusal:
        return Refusal(f"the server cannot read {name}: use `jurat apply`, or give `Client.apply` the project's path")


def file_named(value: object) -> str | None:
    """Return the name in `{file: name}`."""
    name = value.get("file") if isinstance(value, dict) and len(value) == 1 else None
    return name if isinstance(name, str) else None
