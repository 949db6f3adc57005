"""Finds the workspaces and test-case files in an agent's folder that its code does not use."""

import re
from collections.abc import Collection
from pathlib import Path, PurePath

from jurat_formats.code_hints import mentioned
from jurat_formats.documents import read_head

_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".yaml", ".yml")
_TABLE_NAME = re.compile(r"(^|[/._-])(test_?cases|cases|tests|evals?|goldens?|scenarios)[/._-]")
_TABLE_HEADER = re.compile(rb"expect|ground_?truth|correct_|\b(answer|reference|ideal)\b", re.IGNORECASE)


def is_table_of_cases(root: str, name: str) -> bool:
    lower = name.lower()
    if lower.endswith(_TABLES) and _TABLE_NAME.search(lower):
        return True
    if not lower.endswith((".csv", ".tsv", ".jsonl")):
        return False
    first_line = read_head(Path(root, name), 2000).partition(b"\n")[0]
    return bool(_TABLE_HEADER.search(first_line))


def unused(root: str, candidates: Collection[str], sources: Collection[str]) -> set[str]:
    """Pick the candidates whose stem, folder names and suffix all go unmentioned in the sources."""
    left = set(candidates)
    while left and sources:
        words = mentioned(root, sources)
        sources = [name for name in left if not words.isdisjoint(_suffix_and_stems(name))]
        left.difference_update(sources)  # What the agent uses may mention more.
    return left


def _suffix_and_stems(name: str) -> list[str]:
    return [PurePath(name).suffix, *(word for part in name.split("/") for word in re.findall(r"[\w-]+", part)[:1])]
