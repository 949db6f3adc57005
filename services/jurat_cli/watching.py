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
from jurat_domain.execution import Execution

T = TypeVar("T")


async def watch(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    # Keep retrying for 15 minutes if the server or its database is down.
    client.patience = 900

    async def until_ended(execution: Execution) -> Execution:
        while execution.status == "running":
            execution = await client.execution(execution.id, wait=0.25 if sys.stderr.isatty() else 30)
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
        launched = await answer
        if task := asyncio.current_task():
            task.cancel()
        return launched


async def watch_or_cancel(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    """Wait for the executions. Ctrl-C cancels them, and a second one exits at once."""
    try:
        return await watch(client, executions)
    except asyncio.CancelledError:
        tell("Cancelling.")
        for execution in executions:
            await client.cancel(execution.id)
        return await watch(client, executions)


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
        yield lambda _: None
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
