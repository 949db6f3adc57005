"""Re-runs a comparison's suspects (scenarios that may have regressed), and explains their failures."""

import asyncio
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

from rich.console import Console

from jurat_cli.invocation import NO_VERDICT
from jurat_cli.output import tell
from jurat_cli.watching import defer_interrupt
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.comparing.suspects import Suspect
from jurat_domain.refusals import Conflict
from jurat_domain.run import Run
from jurat_domain.text import first_few, shorten
from jurat_formats import findings
from jurat_formats.failures import explain


def exit_code(comparisons: list[Comparison]) -> int:
    if any(comparison.outcome == "regressed" for comparison in comparisons):
        return 1
    return NO_VERDICT if any(comparison.cannot_tell for comparison in comparisons) else 0


async def confirm(client: AsyncClient, comparisons: list[Comparison], requests: list[Mapping[str, object]]) -> None:
    """Start the re-runs, with one set of `client.confirm` arguments per comparison, and wait. Ctrl-C cancels."""
    client.patience = 900
    names = [suspect.scenario for comparison in comparisons for suspect in comparison.to_confirm]
    try:
        with _spinner(f"Running again, to tell broken from flaky: {first_few(names)}"):
            for comparison, request in zip(comparisons, requests, strict=True):
                try:
                    await defer_interrupt(client.confirm(comparison.new, **request))
                except Conflict as error:
                    tell(f"{comparison.experiment} cannot be confirmed: {error}")
            for comparison in comparisons:
                while running := await client.confirming(comparison.new):
                    await client.wait(running.id)
    except asyncio.CancelledError:
        tell("Cancelling.")
        for comparison in comparisons:
            while running := await client.confirming(comparison.new):
                await client.cancel(running.id)
                await client.wait(running.id)


def _spinner(text: str) -> AbstractContextManager[object]:
    if not sys.stderr.isatty():
        tell(text)
        return nullcontext()
    return Console(stderr=True).status(text)


async def worst_runs(client: AsyncClient, comparison: Comparison) -> list[tuple[Suspect, Run]]:
    return [(suspect, await client.run(suspect.run)) for suspect in findings.suspects_to_explain(comparison)]


async def evidence(client: AsyncClient, comparison: Comparison) -> list[str]:
    execution = await client.execution(comparison.new)
    lines = []
    for suspect, run in await worst_runs(client, comparison):
        lines.append(f"{suspect.scenario} by {suspect.agent} is {suspect.status}: {findings.history(suspect)}")
        lines += ["  " + shorten(line.replace("\n", " "), 400) for line in explain(execution, run)[:6]]
        if failed := await _unjudged_confirming(client, comparison, suspect):
            lines.append(f"  when run again, {shorten(explain(execution, failed)[0], 400)}")
    return lines


async def _unjudged_confirming(client: AsyncClient, comparison: Comparison, suspect: Suspect) -> Run | None:
    """Fetch a re-run from the last round, to explain why the suspect is still unconfirmed."""
    if suspect.status == "broken" or not comparison.cannot_tell or comparison.confirming.status != "finished":
        return None
    return await anext(client.slots(comparison.confirming.executions[-1], scenario=suspect.scenario, limit=1), None)


def tell_answer(comparison: Comparison, lines: list[str]) -> None:
    """Print the summary and evidence to stderr, for whoever reads the log while stdout is JSON."""
    not_compared = [f"{heading}: {first_few(ids)}" for heading, ids in findings.not_compared(comparison).items() if ids]
    parts = [comparison.summary, *lines, *not_compared, findings.confirming_note(comparison)]
    tell("\n".join(filter(None, parts)))
