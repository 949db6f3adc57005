"""Searches an agent's code for the files that it names or writes."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from jurat_domain.scripts import is_code

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_MAX_READ = 1_000_000
# What may be a file's or a folder's name in a path or an import, and the ending of a computed name.
_NAME = re.compile(r"""(?:["'`/]|\b(?:import|from) \.*)([\w-]+)(?=["'`/.,;\n]| import| as)|\b([\w-]++)(?=/|\.\w)""")
_COMPUTED_ENDING = re.compile(r"""[*}"'`](\.\w+)["'`]""")
# The usual ways to write to a file, in Python, JavaScript and the shell.
_WRITES = (
    r"""{file}["')]*(, *|\.open\()(mode=)?["'](w|a|r\+)[bt+]*["']""",
    r"""{file}["')]*\.write_(text|bytes)\(""",
    r"(appendFile|writeFile|createWriteStream|FileHandler)(?:(?!read)[^\n;]){{0,80}}?{file}",
    r"""\s>>? *["']?(\$\(dirname [^)]*\))?[^\s>]*{file}""",
)


def mentioned(root: str, sources: Iterable[str]) -> set[str]:
    """Collect the file names (without endings), and the endings of computed names, in code and settings."""
    words: set[str] = set()
    names = (name for name in sources if is_code(name) or name.endswith(_SETTINGS) or not PurePath(name).suffix)
    for text in _texts(root, names):
        words.update(quoted or bare for quoted, bare in _NAME.findall(text))
        words.update(_COMPUTED_ENDING.findall(text))
    return words


def is_written_by(root: str, sources: Iterable[str], name: str) -> bool:
    """Say whether code writes to a file of this name, directly or through a variable that is set to its path."""
    file_name = PurePath(name).name
    literal = rf"""(?<=["'`/]){re.escape(file_name)}(?![\w.-])"""
    for text in _texts(root, filter(is_code, sources)):
        if file_name in text:
            variables = re.findall(
                rf"""\b(\w+) *=(?:(?!read)[^\n;=])*{literal}["'`)]*(?:$|;|, import)""", text, re.MULTILINE
            )
            file = "(" + "|".join([literal, *(rf"\b{variable}\b" for variable in variables)]) + ")"
            if any(re.search(way.format(file=file), text) for way in _WRITES):
                return True
    return False


def _texts(root: str, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        with suppress(OSError), Path(root, name).open(errors="replace") as file:
            yield file.read(_MAX_READ)
