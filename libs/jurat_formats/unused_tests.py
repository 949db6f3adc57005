"""Finding the workspaces and the tables of test cases that lie beside an agent, and that it does not use."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from jurat_formats.code_hints import mentioned

_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".yaml", ".yml")
_TABLE_NAME = re.compile(r"(^|[/._-])(test_?cases|cases|tests|evals?|goldens?|scenarios)[/._-]")
_TABLE_HEADER = re.compile(rb"expect|ground_?truth|correct_|\b(answer|reference|ideal)\b", re.IGNORECASE)


def is_table_of_cases(root: str, name: str) -> bool:
    lower = name.lower()
    if lower.endswith(_TABLES) and _TABLE_NAME.search(lower):
        return True
    if not lower.endswith((".csv", ".tsv", ".jsonl")):
        return False
    with suppress(OSError), Path(root, name).open("rb") as file:
        return bool(_TABLE_HEADER.search(file.readline(2000)))
    return False


def unused(root: str, material: Collection[str], sources: Iterable[str]) -> set[str]:
    """Those files and folders to which no code or settings among the sources refer, by any part of their path."""
    if not material:
        return set()
    words = mentioned(root, sources)
    return {name for name in material if words.isdisjoint(_words(name))}


def _words(name: str) -> list[str]:
    return [PurePath(name).suffix, *(word for part in name.split("/") for word in re.findall(r"[\w-]+", part)[:1])]
