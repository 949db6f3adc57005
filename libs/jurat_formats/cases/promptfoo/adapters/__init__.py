"""Programs that run promptfoo's assertions in the user's interpreter. A check holds its own copy of one."""

from functools import cache
from importlib.resources import files

_COMMANDS = {
    "javascript": (["node", "-e"], "javascript.js"),
    # -I keeps the project's folder off the module path, since nothing there is pinned for the check.
    "python": (["python3", "-I", "-c"], "python.py"),
}


@cache
def command_for(language: str) -> tuple[str, ...]:
    interpreter, name = _COMMANDS[language]
    return (*interpreter, files(__name__).joinpath(name).read_text("utf-8"))
