"""Searches an agent's code for the files that it names or writes."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePath

from jurat_domain.scripts import is_code

_SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg")
_MAX_CHARACTERS = 1_000_000
# Match `data` in "data/a.csv" or `import data`, and `.csv` in f"{name}.csv" or "*.csv".
_NAME = re.compile(r"""(?:["'`/]|\b(?:import|from) \.*)([\w-]+)(?=["'`/.,;\n]| import| as)|\b([\w-]++)(?=/|\.\w)""")
_COMPUTED_SUFFIX = re.compile(r"""[*}"'`](\.\w+)["'`]""")
_WRITE_PATTERNS = (
    r"""{file}["')]*(, *|\.open\()(mode=)?["'](w|a|r\+)[bt+]*["']""",
    r"""{file}["')]*\.write_(text|bytes)\(""",
    r"(appendFile|writeFile|createWriteStream|FileHandler)(?:(?!read)[^\n;]){{0,80}}?{file}",
    r"""\s>>? *["']?(\$\(dirname [^)]*\))?[^\s>]*{file}""",
)


def mentioned(root: str, sources: Iterable[str]) -> set[str]:
    """Collect the file stems, folder names and computed suffixes that code and settings mention."""
    words: set[str] = set()
    names = (name for name in sources if is_code(name) or name.endswith(_SETTINGS) or not PurePath(name).suffix)
    for text in _texts(root, names):
        words.update(quoted or bare for quoted, bare in _NAME.findall(text))
        words.update(_COMPUTED_SUFFIX.findall(text))
    return words


def is_written_by(root: str, sources: Iterable[str], name: str) -> bool:
    file_name = PurePath(name).name
    literal = rf"""(?<=["'`/]){re.escape(file_name)}(?![\w.-])"""
    for text in _texts(root, filter(is_code, sources)):
        if file_name in text:
            variables = re.findall(
                rf"""\b(\w+) *=(?:(?!read)[^\n;=])*{literal}["'`)]*(?:$|;|, import)""", text, re.MULTILINE
            )
            file = "(" + "|".join([literal, *(rf"\b{variable}\b" for variable in variables)]) + ")"
            if any(re.search(way.format(file=file), text) for way in _WRITE_PATTERNS):
                return True
    return False


def _texts(root: str, names: Iterable[str]) -> Iterator[str]:
    for name in names:
        with suppress(OSError), Path(root, name).open(errors="replace") as file:
            yield file.read(_MAX_CHARACTERS)
