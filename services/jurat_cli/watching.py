"""Waits for executions to end, and shows their progress."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

from jurat_cli.output import tell
from jurat_cli.report import report
from jurat_client import AsyncClient
from jurat_client.transport import with_retries
from jurat_domain.execution import Execution
from jurat_domain.refusals import Unavailable
from jurat_stack.notices import notify, waiting_for

T = TypeVar("T")

# After Ctrl-C, the seconds to wait for a launch under way, for the cancel to be recorded, and for the runs to end.
_LAUNCH_SECONDS = 5
_CANCEL_SECONDS = 4
_ENDING_SECONDS = 10


async def watch(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    # Keep retrying for 15 minutes if the server or its database is down.
    client.patience = 900

    async def until_ended(execution: Execution) -> Execution:
        while execution.status == "running":
            execution = await client.execution(execution.id, wait=0.25 if sys.stderr.isatty() else 2)
            show(execution)
        return execution

    with _progress(executions) as show:
        return await asyncio.gather(*map(until_ended, executions))


async def defer_interrupt(launching: Awaitable[T]) -> T:
    """Delay Ctrl-C until the launch returns, so that the caller has an execution to cancel."""
    answer = asyncio.ensure_future(launching)
    try:
        return await asyncio.shield(answer)
    except asyncio.CancelledError:
        try:
            with waiting_for("the launch, to cancel it"):
                launched = await asyncio.wait_for(answer, _LAUNCH_SECONDS)
        except TimeoutError:
            raise Unavailable(
                "the launch got no answer, so it could not be cancelled. If `jurat executions list` shows it, "
                "cancel it with `jurat executions cancel ID`"
            ) from None
        if task := asyncio.current_task():
            task.cancel()
        return launched


async def watch_or_cancel(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    """Wait for the executions. Ctrl-C cancels them, and a second one exits at once."""
    try:
        return await watch(client, executions)
    except asyncio.CancelledError:
        tell("Cancelling.")
    await _cancel(client, executions)
    try:
        with waiting_for("the cancelled runs to end"):
            return await asyncio.wait_for(watch(client, executions), _ENDING_SECONDS)
    except TimeoutError:
        raise Unavailable("the cancel is recorded, but not every run has ended yet") from None


async def _cancel(client: AsyncClient, executions: list[Execution]) -> None:
    left = [execution.id for execution in executions]
    try:
        async with asyncio.timeout(_CANCEL_SECONDS):
            while left:
                await with_retries(lambda: client.cancel(left[0]), _CANCEL_SECONDS)
                left.pop(0)
    except (TimeoutError, Unavailable):
        advice = "could not be cancelled, as Jurat does not answer. It will go on unless you run"
        raise Unavailable(*(f"the execution {id} {advice} `jurat executions cancel {id}`" for id in left)) from None


async def watch_and_report(client: AsyncClient, execution: Execution, as_json: bool) -> int:
    (ended,) = await watch_or_cancel(client, [execution])
    return await report(client, ended, as_json)


@contextmanager
def _progress(executions: list[Execution]) -> Iterator[Callable[[Execution], None]]:
    if not sys.stderr.isatty():
        for execution in executions:
            total = execution.counts.total
            slots = "slots" if total > 1 else "slot"
            tell(f"{execution.experiment}: execution {execution.id}, {total:,} {slots}")
        told: set[str] = set()

        def tell_wait(execution: Execution) -> None:
            if execution.waiting_for:
                message = f"{execution.experiment} is waiting: {execution.waiting_for.what.replace('_', ' ')}"
                if message not in told:
                    notify(message)
                told.add(message)

        yield tell_wait
        return

    columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn(), "{task.fields[tally]}"
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bars:
        tasks = {e.id: bars.add_task(e.experiment, total=e.counts.total, tally="") for e in executions}

        def show(execution: Execution) -> None:
            counts = [f"{n} {name.replace('_', ' ')}" for name, n in execution.counts if n and name != "total"]
            if execution.waiting_for:
                counts.append(f"waiting: {execution.waiting_for.what.replace('_', ' ')}")
            bars.update(tasks[execution.id], completed=execution.counts.decided, tally=", ".join(counts))

        yield show
