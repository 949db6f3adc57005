"""Whose fault it is when a line of `after` runs a script or a program that does not exist."""

# Unlike pathlib, os.path says no to a name that is too long to be a path.
# ruff: noqa: PTH110

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from jurat_domain.scripts import commands_in
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt
from jurat_runner.not_found import names_run

_MOST_INSTRUCTIONS = 100


def present_for_after(folder: Path, workspace: Workspace) -> set[str]:
    """What the lines of `after` run, of what the folder holds now."""
    commands = [command for line in workspace.after for command in commands_in(line)]
    places = [folder, *(folder / command[-1] for command in commands if command[0] == "cd")]

    def is_present(name: str) -> bool:
        module = name.replace(".", "/")
        return any(os.path.exists(place / path) for place in places for path in (name, module, f"{module}.py"))

    return set(filter(is_present, names_run(commands)))


def was_asked_for(attempt: Attempt, name: str) -> bool:
    """Whether the agent was told of it: by the user, in the context, or in the workspace's instructions."""
    if name.startswith("/"):
        return False
    mention = re.compile(rf"(?<![\w-]){re.escape(Path(name).name)}(?![\w-])")
    told = [attempt.context or "", *(step.text for step in attempt.record if step.type == "user")]
    return any(map(mention.search, told)) or any(map(mention.search, _instructions(attempt.folder)))


def _instructions(folder: Path) -> Iterator[str]:
    files = (file for pattern in ("*.md", "*.txt", "Makefile") for file in folder.glob(pattern))
    for file in islice(files, _MOST_INSTRUCTIONS):
        if file.is_file() and not file.is_symlink():
            with suppress(OSError), file.open(errors="replace") as text:
                yield text.read(100_000)
