"""Runs a workspace's `setup` and `after` commands."""

import asyncio
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from uuid import uuid4

from pydantic import JsonValue

from jurat_domain.changes.steps import AFTER
from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.scripts import commands_in, module_of, script_of
from jurat_domain.text import repair_surrogates, shorten
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.not_found import find_missing
from jurat_runner.programs import running
from jurat_runner.streams import TooLarge

OUTPUT_KEPT = 20_000
_MAX_INSTRUCTION_FILES = 100
_USER_SITE = '"$PYTHONUSERBASE"/lib/*/site-packages'
_REMOVE = f"xargs -0 rm -rf {_USER_SITE}/usercustomize* {_USER_SITE}/sitecustomize*"
# Pipes where pipefail is safe. `head` is not: it stops reading early, which fails the command before it.
_SAFE_PIPE = re.compile(r"(?<!\|)\|\s*(tail|tee|cat|sort|wc)\b")


async def run_setup(attempt: Attempt, workspace: Workspace) -> None:
    for line in workspace.setup:
        try:
            code, text = await _run(attempt, workspace, line)
        except Ended as ended:
            if ended.status == "error":
                raise
            code, text = None, str(ended)  # Such as the memory limit, which the agent has not yet had a part in.
        if code != 0:
            secrets = attempt.shared.secrets
            command = shorten(secrets.mask(line), 80)
            raise Ended("error", f"the setup command `{command}` failed: {secrets.tail(text, 300)}")


async def run_after_line(attempt: Attempt, workspace: Workspace, line: str, note: dict[str, JsonValue]) -> ToolResult:
    """Run and record a line. `note` tells of the agent's changes to its files."""
    with suppress(OSError):  # An earlier line may have removed the folder.
        attempt.folder.mkdir(exist_ok=True)
    run = await _with_pipefail(attempt, line)
    call = ToolCall(call_id=uuid4().hex, name=AFTER, arguments={"command": run, **note}, by_jurat=True)
    attempt.record.append(call)
    code, text = await _run(attempt, workspace, run)
    result = ToolResult(call_id=call.call_id, text=text, is_error=code != 0, exit_code=code, by_jurat=True)
    attempt.record.append(result)
    return result


def require_scripts(attempt: Attempt, line: str, result: ToolResult, present: set[str]) -> None:
    """Blame the scenario for a failed line's missing script, unless the agent removed it or had to write it."""
    missing = find_missing(commands_in(line), result.exit_code, result.text) if result.exit_code else None
    if missing and missing not in present and not _is_mentioned_to_agent(attempt, missing):
        raise Ended("error", f"the after command `{shorten(line, 80)}` cannot run: there is no {missing}", final=True)


async def remove_copies(attempt: Attempt, workspace: Workspace, paths: list[Path]) -> None:
    """Remove paths from a container, whose programs work on copies, and the modules that Python loads unasked."""
    if paths and not attempt.environment.shares_files:
        names = b"\0".join(map(os.fsencode, paths))
        async with running(attempt, workspace, ["/bin/sh", "-c", _REMOVE]) as program:
            if await program.communicate(names, bytearray()):
                raise Ended("failed", f"the agent left files that cannot be removed: {program.stderr()}")


async def _with_pipefail(attempt: Attempt, line: str) -> str:
    """Make `pytest | tail` return pytest's exit code instead of tail's."""
    if _SAFE_PIPE.search(line) and await attempt.environment.has_program("bash"):
        return f"bash -o pipefail -c {shlex.quote(line)}"
    return line


async def _run(attempt: Attempt, workspace: Workspace, line: str) -> tuple[int | None, str]:
    """Return the exit code (None if it was stopped) and the end of the output."""
    output, code = bytearray(), None
    async with running(attempt, workspace, ["/bin/sh", "-c", f"exec 2>&1\n{line}"]) as program:
        try:
            async with asyncio.timeout(workspace.time_limit):
                code = await program.communicate(b"", output)
            ending = f"exit code: {code}"
        except TimeoutError:
            ending = f"stopped: no end within {workspace.time_limit:g} seconds"
        except TooLarge as too_large:
            ending = f"stopped: {too_large}"
    text = repair_surrogates(output[-50 * OUTPUT_KEPT :].decode(errors="replace"))
    # Never cut inside a secret: the record is masked later, and half a secret would not be found.
    kept = attempt.shared.secrets.tail(text, OUTPUT_KEPT)
    lead = "[earlier output left out]\n" if len(kept) < len(text) else ""
    return code, f"{lead}{kept.rstrip()}\n{ending}".lstrip()


def present_for_after(folder: Path, workspace: Workspace) -> set[str]:
    """List the programs, scripts and modules used by `after` that exist in the folder now."""
    commands = [command for line in workspace.after for command in commands_in(line)]
    places = [folder, *(folder / command[-1] for command in commands if command[0] == "cd")]

    def is_present(name: str) -> bool:
        module = name.replace(".", "/")
        paths = (place / path for place in places for path in (name, module, f"{module}.py"))
        return any(map(os.path.exists, paths))  # Path.exists raises on a name that is too long.

    names = (name for command in commands for name in (command[0], script_of(command), module_of(command)))
    return {name for name in names if name and is_present(name)}


def _is_mentioned_to_agent(attempt: Attempt, name: str) -> bool:
    if name.startswith("/"):
        return False
    mention = re.compile(rf"(?<![\w-]){re.escape(Path(name).name)}(?![\w-])")
    told = [attempt.context or "", *(step.text for step in attempt.record if step.type == "user")]
    return any(map(mention.search, told)) or any(map(mention.search, _instructions(attempt.folder)))


def _instructions(folder: Path) -> Iterator[str]:
    files = (file for pattern in ("*.md", "*.txt", "Makefile") for file in folder.glob(pattern))
    for file in islice(files, _MAX_INSTRUCTION_FILES):
        if file.is_file() and not file.is_symlink():
            with suppress(OSError), file.open(errors="replace") as text:
                yield text.read(100_000)
