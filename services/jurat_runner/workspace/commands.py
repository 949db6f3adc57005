"""A workspace's shell lines, before and after the agent."""

import asyncio
import re
import shlex
import shutil
from contextlib import suppress
from uuid import uuid4

from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.scripts import commands_in
from jurat_domain.text import shorten, whole_characters
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.not_found import not_found
from jurat_runner.programs import running
from jurat_runner.workspace.missing import was_asked_for

OUTPUT_KEPT = 20_000
# These read all their input. One that stops early, as `head` does, would make a good command fail.
_TRIMS_OUTPUT = re.compile(r"(?<!\|)\|\s*(tail|tee|cat|sort|wc)\b")


async def run_setup(attempt: Attempt, workspace: Workspace) -> None:
    for line in workspace.setup:
        code, told = await _run(attempt, workspace, line)
        if code != 0:
            secrets = attempt.shared.secrets
            command, last_words = shorten(secrets.mask(line), 80), secrets.tail(told, 300)
            raise Ended("error", f"the setup command `{command}` failed: {last_words}")


async def run_after(attempt: Attempt, workspace: Workspace, present: set[str]) -> None:
    """`present` is what the lines run, of what was there before the agent."""
    earlier_failed = False
    for line in workspace.after:
        # An agent that removes its folder must not earn another attempt by it.
        with suppress(OSError):
            if not attempt.folder.is_dir():
                attempt.folder.unlink(missing_ok=True)
                attempt.folder.mkdir()
        run = _with_pipefail(line)
        call = ToolCall(call_id=uuid4().hex, name="after", arguments={"command": run}, by_jurat=True)
        attempt.record.append(call)
        code, told = await _run(attempt, workspace, run)
        result = ToolResult(call_id=call.call_id, text=told, is_error=code != 0, exit_code=code, by_jurat=True)
        attempt.record.append(result)
        missing = not_found(commands_in(line), code, told) if code else None
        # The agent may have removed it, or failed to write it, or to give an earlier line what that needed to build it.
        if missing and missing not in present and not earlier_failed and not was_asked_for(attempt, missing):
            raise Ended(
                "error", f"the after command `{shorten(line, 80)}` cannot run: there is no {missing}", final=True
            )
        earlier_failed = earlier_failed or code != 0


def _with_pipefail(line: str) -> str:
    """Let a line such as `pytest | tail` end with the exit code of the tests, which `sh` would hide."""
    return f"bash -o pipefail -c {shlex.quote(line)}" if _TRIMS_OUTPUT.search(line) and shutil.which("bash") else line


async def _run(attempt: Attempt, workspace: Workspace, line: str) -> tuple[int | None, str]:
    """Its exit code, unless it was stopped, and the end of its output with how it ended."""
    output, code = bytearray(), None
    async with running(attempt, workspace, ["/bin/sh", "-c", f"exec 2>&1\n{line}"]) as program:
        try:
            async with asyncio.timeout(workspace.time_limit):
                code = await program.to_end(b"", output)
            ending = f"exit code: {code}"
        except TimeoutError:
            ending = f"stopped: no end within {workspace.time_limit:g} seconds"
        except Ended as flood:
            ending = f"stopped: {flood}"
    text = whole_characters(output[-50 * OUTPUT_KEPT :].decode(errors="replace"))
    # It is masked later with the whole record, which would miss half of a secret.
    kept = attempt.shared.secrets.tail(text, OUTPUT_KEPT)
    lead = "[earlier output left out]\n" if len(kept) < len(text) else ""
    return code, f"{lead}{kept.rstrip()}\n{ending}".lstrip()
