"""A workspace's shell lines, before and after the agent."""

import asyncio
from contextlib import suppress
from uuid import uuid4

from jurat_domain.record import ToolCall, ToolResult
from jurat_domain.text import shorten, whole_characters
from jurat_domain.workspace import Workspace
from jurat_runner.attempt import Attempt, Ended
from jurat_runner.programs import running

OUTPUT_KEPT = 20_000


async def run_setup(attempt: Attempt, workspace: Workspace) -> None:
    for line in workspace.setup:
        failed, told = await _run(attempt, workspace, line)
        if failed:
            secrets = attempt.shared.secrets
            command, last_words = shorten(secrets.mask(line), 80), secrets.tail(told, 300)
            raise Ended("error", f"the setup command `{command}` failed: {last_words}")


async def run_after(attempt: Attempt, workspace: Workspace) -> None:
    for line in workspace.after:
        # An agent that removes its folder must not earn another attempt by it.
        with suppress(OSError):
            if not attempt.folder.is_dir():
                attempt.folder.unlink(missing_ok=True)
                attempt.folder.mkdir()
        call = ToolCall(call_id=uuid4().hex, name="after", arguments={"command": line}, by_jurat=True)
        attempt.record.append(call)
        failed, told = await _run(attempt, workspace, line)
        attempt.record.append(ToolResult(call_id=call.call_id, text=told, is_error=failed, by_jurat=True))


async def _run(attempt: Attempt, workspace: Workspace, line: str) -> tuple[bool, str]:
    """Whether it failed, and the end of its output with how it ended."""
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
    return code != 0, f"{lead}{kept.rstrip()}\n{ending}".lstrip()
