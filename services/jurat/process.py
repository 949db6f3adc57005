"""Does the work of one `jurat.run`: reads a Call from stdin, and prints a Reply.

Another line on stdin cancels the executions, and so does the end of stdin, which means that the caller has died.
"""

import asyncio
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from jurat.ended import EndedExecution
from jurat.messages import Call, Reply
from jurat_cli import project_option
from jurat_cli.background import connected_until, with_defaults
from jurat_cli.env_file import load_env_file
from jurat_cli.launching import apply_and_launch, read_request
from jurat_cli.output import print_line, tell
from jurat_cli.watching import watch_or_cancel
from jurat_client import AsyncClient
from jurat_domain.execution import Execution
from jurat_domain.refusals import Problem, Refusal, refusing_invalid
from jurat_stack.interrupts import is_interrupted


def main() -> None:
    # Not sys.stdin, since Python aborts at exit if a thread is still reading that.
    stdin = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    call = Call.model_validate_json(stdin.readline())
    project_option.given = call.project
    load_env_file(call.file)
    try:
        reply = asyncio.run(_answer(call, partial(_wait_for_cancel, stdin)))
    except (KeyboardInterrupt, asyncio.CancelledError):
        reply = Reply(interrupted=True)
    print_line(reply.model_dump_json())


def _wait_for_cancel(stdin: BinaryIO) -> None:
    if not stdin.readline():
        # Nobody may be reading stderr now, and a message that fails would end this process before it has cancelled.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


async def _answer(call: Call, wait_for_cancel: Callable[[], None]) -> Reply:
    try:
        with refusing_invalid():
            executions = await _run(call, wait_for_cancel)
    except Refusal as refusal:
        if not is_interrupted():
            return Reply(problem=Problem.of(refusal))
        tell(f"jurat: {refusal}")  # The caller raises KeyboardInterrupt, which would hide that the cancel failed.
        return Reply(interrupted=True)
    return Reply(executions=executions, interrupted=is_interrupted())


async def _run(call: Call, wait_for_cancel: Callable[[], None]) -> list[EndedExecution]:
    request = read_request(call.file, call.overwrite)
    request.launch = with_defaults(call.launch)
    async with connected_until(wait_for_cancel, call.file) as client:
        ended = await watch_or_cancel(client, await apply_and_launch(client, call.file, request))
        if is_interrupted():
            return []
        return [await _with_rows(client, execution) for execution in ended]


async def _with_rows(client: AsyncClient, execution: Execution) -> EndedExecution:
    return EndedExecution(**vars(execution), result_rows=[row async for row in client.rows(execution.id)])


if __name__ == "__main__":
    main()
