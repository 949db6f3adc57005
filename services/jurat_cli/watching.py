"""Waiting for executions, and reporting how they ended."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from jurat_cli.options import NO_VERDICT
from jurat_cli.output import for_people, print_json, print_json_list, tell
from jurat_client import AsyncClient
from jurat_domain.execution import Execution

T = TypeVar("T")


def exit_code(executions: list[Execution]) -> int:
    verdicts = {execution.verdict for execution in executions}
    return 1 if verdicts & {"fail", "partial"} else 0 if verdicts == {"pass"} else NO_VERDICT


async def watch(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    # The execution goes on through an outage of the server or its database, and so does the wait.
    client.patience = 900

    async def until_ended(execution: Execution) -> Execution:
        while execution.status == "running":
            execution = await client.execution(execution.id, wait=0.25 if sys.stderr.isatty() else 30)
            show(execution)
        return execution

    with _progress(executions) as show:
        return list(await asyncio.gather(*map(until_ended, executions)))


async def heard_out(launching: Awaitable[T]) -> T:
    """Put off a Ctrl-C until the launch is answered: only then is there an execution to cancel."""
    answer = asyncio.ensure_future(launching)
    try:
        return await asyncio.shield(answer)
    except asyncio.CancelledError:
        launched = await answer
        if task := asyncio.current_task():
            task.cancel()
        return launched


async def watch_or_cancel(client: AsyncClient, executions: list[Execution]) -> list[Execution]:
    """Ctrl-C cancels them, and a second one leaves at once."""
    try:
        return await watch(client, executions)
    except asyncio.CancelledError:
        tell("Cancelling.")
        for execution in executions:
            await client.cancel(execution.id)
        return await watch(client, executions)


async def report(client: AsyncClient, ended: Execution | list[Execution], as_json: bool) -> int:
    executions = ended if isinstance(ended, list) else [ended]
    if for_people(as_json):
        from jurat_cli.report import print_execution

        for execution in executions:
            await print_execution(client, execution)
        return exit_code(executions)
    for execution in executions:
        if execution.reason:
            tell(f"{execution.experiment} was {execution.status}: {execution.reason}")
    if isinstance(ended, list):
        print_json_list(ended)
    else:
        print_json(ended)
    return exit_code(executions)


@contextmanager
def _progress(executions: list[Execution]) -> Iterator[Callable[[Execution], None]]:
    if not sys.stderr.isatty():
        for execution in executions:
            total = execution.counts.total
            tell(f"{execution.experiment}: execution {execution.id}, {total:,} slot{'s' * (total > 1)}")
        yield lambda _: None
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}", BarColumn(), MofNCompleteColumn(), "{task.fields[tally]}"
    with Progress(*columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True) as bars:
        tasks = {e.id: bars.add_task(e.experiment, total=e.counts.total, tally="") for e in executions}

        def show(execution: Execution) -> None:
            counts = [f"{n} {name.replace('_', ' ')}" for name, n in execution.counts if n and name != "total"]
            counts += [f"waiting: {execution.waiting_for.what.replace('_', ' ')}"] if execution.waiting_for else []
            bars.update(tasks[execution.id], completed=execution.counts.decided, tally=", ".join(counts))

        yield show
