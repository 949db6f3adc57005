"""Runs one batch of pairs on one stack, and writes their results. It cancels when pytest's session ends or dies.

The arguments are the batch's folder, and the descriptor of pytest's stderr.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from jurat_cli.background import connected_until, with_defaults
from jurat_cli.env_file import load_env_file
from jurat_cli.launching import apply_and_launch, read_request
from jurat_cli.output import tell
from jurat_cli.watching import watch_or_cancel
from jurat_client import AsyncClient
from jurat_domain.execution import Execution
from jurat_domain.project import ApplyRequest
from jurat_domain.refusals import Refusal, refusing_invalid
from jurat_pytest.launches import launches_for
from jurat_pytest.pairs import Pair
from jurat_pytest.reporter import Reporter
from jurat_pytest.session_folder import BatchFiles, SessionFolder
from jurat_stack.interrupts import is_interrupted


def main(batch_folder: str, terminal: str) -> None:
    files = BatchFiles(Path(batch_folder))
    pairs = TypeAdapter(list[Pair]).validate_json(files.pairs.read_bytes())
    reporter = Reporter(files.results)
    # Say at once what a wait is for. Other messages are shown at the end, in pytest's summary.
    logging.getLogger("jurat").addHandler(logging.StreamHandler(os.fdopen(int(terminal), "w")))
    load_env_file(pairs[0].file)
    try:
        with refusing_invalid(), suppress(KeyboardInterrupt, asyncio.CancelledError):
            asyncio.run(_run(pairs, reporter, SessionFolder(files.folder.parent).wait_for_cancel))
    except Refusal as refusal:
        tell(f"jurat: {refusal}")
        reporter.report_refusal(pairs, refusal)


async def _run(pairs: list[Pair], reporter: Reporter, wait_for_cancel: Callable[[], None]) -> None:
    requests = {file: read_request(file) for file in dict.fromkeys(pair.file for pair in pairs)}
    async with connected_until(wait_for_cancel, pairs[0].file) as client:
        launched = await _launch(client, requests, pairs, reporter)
        if not launched:
            return
        early = [asyncio.create_task(reporter.report_while_running(client, file, each.id)) for file, each in launched]
        try:
            ended = await watch_or_cancel(client, [execution for _, execution in launched])
        finally:
            for task in early:
                task.cancel()
        for execution in ended:
            tell(f"{execution.experiment}: {execution.counts.passed} of {execution.counts.total} runs passed")
        for (file, _), execution in zip(launched, ended, strict=True):
            await reporter.report_ended(client, file, execution)


async def _launch(
    client: AsyncClient, requests: dict[Path, ApplyRequest], pairs: list[Pair], reporter: Reporter
) -> list[tuple[Path, Execution]]:
    """Launch the pairs, and return each execution with its file. A refused launch costs only its own pairs."""
    launched: list[tuple[Path, Execution]] = []
    for file, request in requests.items():
        for launch in launches_for(request, [pair for pair in pairs if pair.file == file]):
            if is_interrupted():
                return launched
            try:
                request.launch = with_defaults(launch.options)
                launched += [(file, execution) for execution in await apply_and_launch(client, file, request)]
            except Refusal as refusal:
                tell(f"jurat: {refusal}")
                reporter.report_refusal(launch.pairs, refusal)
    return launched


if __name__ == "__main__":
    main(*sys.argv[1:])
