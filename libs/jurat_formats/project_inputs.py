"""Reads the tables and texts that a project file names."""

import os
from collections.abc import Collection
from functools import cache
from pathlib import Path

from jurat_domain.env_files import is_env_file
from jurat_domain.refusals import Refusal
from jurat_domain.templates.inputs import Inputs, Rows, Table
from jurat_formats.documents import read_bytes, read_text
from jurat_formats.homes import is_in_home
from jurat_formats.places import errors_at


class FolderInputs(Inputs):
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute().resolve()
        self._read_text = cache(read_text)
        self.texts: set[str] = set()
        self.answers: set[str] = set()
        """The tables, and the texts of expectations, questions and variables."""

    def text(self, name: str, is_from_data: bool = False, is_answer: bool = False) -> str:
        with errors_at(name):
            file = self._file(name)
            # A table may come from anyone, and must not copy the machine's files into the event log.
            if is_from_data and not _is_visible_in(file, self._folder):
                raise Refusal("is hidden or outside the project's folder, so a variable cannot name it")
            (self.answers if is_answer else self.texts).add(os.path.normpath(name))
            return self._read_text(file).replace("\r\n", "\n").removesuffix("\n")

    def rows(self, table: Table, columns: Collection[str]) -> Rows:
        from jurat_formats.cases.plain_rows import read_rows  # Slow to import.

        with errors_at(table.file):
            self.answers.add(os.path.normpath(table.file))
            return read_rows(table, read_bytes(self._file(table.file)), columns)

    def _file(self, name: str) -> Path:
        file = Path(os.path.realpath(self._folder / name.replace("\0", "")))
        if is_env_file(file.name) or is_in_home(str(file), str(self._folder)):
            raise Refusal("holds keys, which would be stored")
        return file


def _is_visible_in(file: Path, folder: Path) -> bool:
    return file.is_relative_to(folder) and not any(part.startswith(".") for part in file.relative_to(folder).parts)
