"""Tell whether any command of a shell line runs a given program."""

import re

from jurat_domain.shell.lines import Line
from jurat_domain.shell.programs import Invocation, program_of, tasks_in
from jurat_domain.shell.script import Command, Unreadable

_QUOTING = re.compile(r"""\\\n|['"\\]""")
# These start a command that is somewhere among their arguments.
_STARTERS = {"xargs", "parallel", "watch", "flock", "setsid", "chroot", "su", "runuser", "strace"}
_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}


def may_run(text: str, name: str) -> bool:
    """Whether a line runs a program, or a subcommand such as `git push`. If it cannot be parsed, any mention counts."""
    plain = _QUOTING.sub("", text)
    if not all(word in plain for word in name.split()):
        return False
    try:
        line = Line(text)
    except (Unreadable, RecursionError):
        return _has_word(plain, name)
    return any(_runs(command, call, name) for command, call in line.invocations.items())


def _runs(command: Command, call: Invocation, name: str) -> bool:
    argv = command.argv
    if argv[:2] in (["command", "-v"], ["command", "-V"]):
        return False
    programs = [argv[position] for position in call.names if position <= call.position]
    tasks = map(" ".join, tasks_in([argv[position] for position in call.names]))
    if name in (*programs, *map(program_of, programs), *tasks):
        return True
    arguments = argv[call.position + 1 :]
    if call.program == "find":
        start = next((index for index, word in enumerate(arguments) if word in _FIND_ACTIONS), len(arguments))
        return _has_word(" ".join(arguments[start:]), name)
    return call.program in _STARTERS and _has_word(" ".join(arguments), name)


def _has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![\w.-]){re.escape(word)}(?![^\s;&|)`])", text))
