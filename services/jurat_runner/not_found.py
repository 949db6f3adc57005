"""Tells from a failed command's output whether its program, script or module is missing."""

import re
from collections.abc import Iterable, Sequence

from jurat_domain.scripts import module_of, script_of

_NO_SUCH_PROGRAM = 127
# How the shells, Python, Node, Ruby, Perl, PHP and pytest report a missing script.
_NO_SUCH_SCRIPT = (
    r"(can't open (file|perl script)|cannot open|could not open input file:|cannot find module|not found:|directory --)"
    r""" ['"]?([^'"\n]*/)?{name}\b|{name}: No such file"""
)
# Does not match "No module named 'x'" with quotes, which is a failed import inside the module.
_NO_SUCH_MODULE = r": No module named {name}\b|module specification for '{name}'"
# Python's and Node's words for a failed import. Node's own files have paths, which start with "." or "/".
_NO_SUCH_PACKAGE = re.compile(
    r"^(?:ModuleNotFoundError: No module named|Error.*: Cannot find (?:module|package)) '([\w@-]+)", re.MULTILINE
)


def missing_package(sources: Iterable[str], output: str) -> str | None:
    """Name a package that could not be imported, unless it is among the sources."""
    names = _NO_SUCH_PACKAGE.findall(output)
    own = {part.removesuffix(".py") for source in sources for part in source.split("/")}
    return names[-1] if names and names[-1] not in own else None


def find_missing(commands: Iterable[Sequence[str]], code: int, output: str) -> str | None:
    for command in commands:
        program, script, module = command[0], script_of(command), module_of(command)
        if code == _NO_SUCH_PROGRAM and re.search(rf" {re.escape(program)}: ((command )?not found|No such)", output):
            return program
        if script and re.search(_NO_SUCH_SCRIPT.format(name=re.escape(script.lstrip("./"))), output, re.IGNORECASE):
            return script
        if module and re.search(_NO_SUCH_MODULE.format(name=re.escape(module)), output):
            return module
    return None
