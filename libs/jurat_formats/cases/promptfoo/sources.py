"""Turns the code of an assertion into a module that needs no other file. The code is only read, never run."""

import ast
import re
import sys
import textwrap
import warnings
from functools import lru_cache

from jurat_formats.cases.values import Fields, NoEquivalent

_SUFFIXES = {"javascript": (".js", ".cjs", ".mjs"), "python": (".py",)}
_NOT_IN_A_RUN = re.compile(r"""\bcontext\W{1,3}(?:get\(['"])?(test|provider|trace)\b|\b(providerResponse|logProbs)\b""")
_READS_FILES = re.compile(r"\b(?:open|Path|__import__|import_module)\(|\b__(?:file__|dirname|filename)\b")
_LOADED_BY_JAVASCRIPT = re.compile(
    r"""\b(?:require|import)\s*\(\s*['"]?([^'")]*)|^\s*(?:import\s*|(?:import|export|\})[^\n'"]*\bfrom\s*)['"]([^'"]*)""",
    re.MULTILINE,
)
_SELF_CONTAINED_MODULE = re.compile(r"(?:node:)?(?:assert(?:/strict)?|buffer|crypto|querystring|url|util)")
_IS_ES_MODULE = re.compile(r"^\s*export\s", re.MULTILINE)
_STATEMENT = re.compile(r"\s*(?:const|let|var|if|for|return)\b")
_COMMENT_LINE = re.compile(r"^[ \t]*(?://|#).*", re.MULTILINE)
_RETURNED = re.compile(r"\breturn\b([^;]*)")
_CHOICE_OF_TEXTS = re.compile(r"""\?\s*(['"])[^'"]*\1\s*:\s*(['"])[^'"]*\2\s*\Z""")


def from_inline(language: str, source: str) -> Fields:
    """Wrap one line as an expression, and several as a function's body, as promptfoo does."""
    if language == "javascript":
        source = source.rstrip()
    is_expression = "\n" not in source
    if is_expression and _STATEMENT.match(source):
        raise NoEquivalent("with a single line that is not an expression")
    body = f"return {source}" if is_expression else source
    returned = _RETURNED.findall(_COMMENT_LINE.sub("", body))
    if not returned or all(map(_CHOICE_OF_TEXTS.search, returned)):
        raise NoEquivalent("with code that returns no boolean, number or result")
    if language == "javascript":
        code = f"module.exports = function (output, context) {{\n{body}\n}};"
    else:
        code = f"import json, math\n\ndef get_assert(output, context):\n{textwrap.indent(body, '    ')}"
    _require_self_contained(language, code)
    return {"code": code}


def split_reference(language: str, reference: str) -> tuple[str, str]:
    """Split `file://checks.py:polite` into its path and its function, which may be empty."""
    path, _, function = reference.removeprefix("file://").partition(":")
    if not path.endswith(_SUFFIXES[language]):
        raise NoEquivalent(f"in '{reference}', which is not a {_SUFFIXES[language][0]} file")
    return path, function


def from_file(language: str, code: str, function: str) -> Fields:
    _require_self_contained(language, code)
    return {"code": code, "function": function, "is_module": bool(_IS_ES_MODULE.search(code))}


def _require_self_contained(language: str, code: str) -> None:
    if wanted := _NOT_IN_A_RUN.search(code):
        raise NoEquivalent(f"with code that reads promptfoo's '{wanted[1] or wanted[2]}'")
    if _READS_FILES.search(code):
        raise NoEquivalent("with code that may read other files")
    if language == "javascript":
        loaded = ("".join(groups) for groups in _LOADED_BY_JAVASCRIPT.findall(code))
        others = [name for name in loaded if not _SELF_CONTAINED_MODULE.fullmatch(name)]
    else:
        others = [name for name in _imported_by_python(code) if name.partition(".")[0] not in sys.stdlib_module_names]
    if others:
        raise NoEquivalent(f"with code that imports '{others[0]}'")


@lru_cache(maxsize=128)
def _imported_by_python(code: str) -> tuple[str, ...]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise NoEquivalent("with code that is not valid Python") from None
    names: list[str] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names.append("." * node.level + (node.module or ""))
    return tuple(names)
