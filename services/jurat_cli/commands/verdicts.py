"""Implements `jurat verdicts`."""

from typing import Annotated

from typer import Option

from jurat_cli.invocation import NO_VERDICT
from jurat_cli.options import default_judge
from jurat_cli.output import Json, for_people, print_line, tell
from jurat_cli.session import connected
from jurat_cli.tables import print_all
from jurat_formats.pool_text import pool_lines


async def show(
    experiment: str,
    agents: Annotated[
        list[str] | None, Option("--agent", help="Show this agent instead: bot, bot@3 or bot@prod. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> int:
    """Show the standing verdicts. Exit 0 for pass, 1 for fail or partial, 3 for none, stale or never run."""
    verdicts = []
    async with connected() as client:
        for agent in agents or (None,):
            verdicts += [v async for v in client.verdicts(experiment, agent=agent, default_judge=default_judge())]
    if not verdicts:
        tell(f"The experiment '{experiment}' names no agent. Ask about one with --agent.")
    print_all(
        verdicts,
        as_json,
        lambda v: {
            "agent": v.agent,
            "version": v.agent_version,
            "verdict": v.verdict or "never run",
            "pass rate": v.pass_rate,
            "passed": f"{v.counts.passed:,}/{v.counts.total:,}" if v.counts else None,
            "ran": v.ran_at,
            "execution": None if v.pool else v.execution,
            "stale": ", ".join(v.stale_reasons),
        },
    )
    if for_people(as_json):
        for line in (line for verdict in verdicts for line in pool_lines(verdict)):
            print_line(line)
    if any(v.verdict in ("fail", "partial") for v in verdicts):
        return 1
    return 0 if verdicts and all(v.verdict == "pass" and not v.stale for v in verdicts) else NO_VERDICT
