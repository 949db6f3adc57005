"""Finding the workspaces and the tables of test cases that lie beside an agent, and that it does not use."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePath

from jurat_domain.scripts import is_code

_TABLES = (".csv", ".tsv", ".xlsx", ".jsonl", ".json", ".yaml", ".yml")
_TABLE_NAME = re.compile(r"(^|[/._-])(test_?cases|cases|tests|evals?|goldens?|scenarios)[/._-]")
_TABLE_HEADER = re.compile(rb"expect|ground_?truth|correct_|\b(answer|reference|ideal)\b", re.IGNORECASE)
_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_MOST_READ = 1_000_000
# What may be a file's or a folder's name in a path or an import, and the ending of a computed name.
_NAME = re.compile(r"""(?:["'`/]|\b(?:import|from) \.*)([\w-]+)(?=["'`/.,;\n]| import| as)|\b([\w-]++)(?=/|\.\w)""")
_COMPUTED_ENDING = re.compile(r"""[*}"'`](\.\w+)["'`]""")


def is_table_of_cases(root: str, name: str) -> bool:
    lower = name.lower()
    if lower.endswith(_TABLES) and _TABLE_NAME.search(lower):
        return True
    if not lower.endswith((".csv", ".tsv", ".jsonl")):
        return False
    return bool(_TABLE_HEADER.search(_head(root, name, 2000).partition(b"\n")[0]))


def unused(root: str, material: Collection[str], sources: Iterable[str]) -> set[str]:
    """Those files and folders to which no code or settings among the sources refer, by any part of their path."""
    if not material:
        return set()
    mentioned: set[str] = set()
    for name in sources:
        if is_code(name) or name.endswith(_SETTINGS) or not PurePath(name).suffix:
            text = _head(root, name, _MOST_READ).decode(errors="replace")
            mentioned.update(quoted or bare for quoted, bare in _NAME.findall(text))
            mentioned.update(_COMPUTED_ENDING.findall(text))
    return {name for name in material if mentioned.isdisjoint(_words(name))}


def _words(name: str) -> list[str]:
    return [PurePath(name).suffix, *(word for part in name.split("/") for word in re.findall(r"[\w-]+", part)[:1])]


def _head(root: str, name: str, size: int) -> bytes:
    with suppress(OSError), Path(root, name).open("rb") as file:
        return file.read(size)
    return b""
