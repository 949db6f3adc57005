from typing import Annotated

from typer import Option

from jurat_cli.options import NO_VERDICT, Json, command, connected, default_judge, group
from jurat_cli.output import print_all, tell

app = group("Read standing verdicts.")


@app.command()
@command
async def show(
    experiment: str,
    agents: Annotated[
        list[str] | None, Option("--agent", help="Ask about this one instead: bot, bot@3 or bot@prod. Repeatable.")
    ] = None,
    as_json: Json = False,
) -> int:
    """Show the standing verdicts. Exit 0 for pass, 1 for fail or partial, 3 for none, stale or never run."""
    judge = default_judge()
    asked: list[str | None] = [*agents] if agents else [None]
    async with connected() as client:
        verdicts = [v for agent in asked async for v in client.verdicts(experiment, agent=agent, default_judge=judge)]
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
            "ran": v.ran_at,
            "execution": v.execution,
            "stale": ", ".join(v.stale_reasons),
        },
    )
    if any(v.verdict in ("fail", "partial") for v in verdicts):
        return 1
    return 0 if verdicts and all(v.verdict == "pass" and not v.stale for v in verdicts) else NO_VERDICT
