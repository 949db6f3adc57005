import sys
from typing import Annotated

from typer import Argument, Option

from jurat_cli.options import (
    Agents,
    Concurrency,
    Json,
    Judge,
    MaxCost,
    Patience,
    Repetitions,
    Scenarios,
    command,
    group,
    launch_options,
)

app = group("Launch, follow and read executions.")

Id = Annotated[str, Argument(help="The execution's id.")]
Filter = Annotated[str | None, Option()]


@app.command()
@command
async def launch(
    experiment: str,
    scenarios: Scenarios = None,
    agents: Agents = None,
    repetitions: Repetitions = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    judge: Judge = None,
    patience: Patience = 900,
    as_json: Json = False,
) -> None:
    """Launch a saved experiment, and return at once."""
    from jurat_cli.output import print_one
    from jurat_cli.session import connected

    options = launch_options(scenarios, agents, repetitions, concurrency, max_cost, judge, patience)
    async with connected() as client:
        execution = await client.launch(experiment, options)
        print_one(
            execution,
            as_json,
            lambda e: f"Launched {e.counts.total} slots. Next: jurat executions wait {e.id}",
        )


@app.command("list")
@command
async def list_(
    experiment: Filter = None,
    agent: Filter = None,
    version: int | None = None,
    verdict: Filter = None,
    status: Filter = None,
    since: Annotated[str | None, Option(help="Launched then or later, as in 2027-01-31 or 2027-01-31T09:00Z.")] = None,
    until: Filter = None,
    as_json: Json = False,
) -> None:
    """List executions, newest first."""
    from jurat_cli.output import print_list
    from jurat_cli.session import connected
    from jurat_domain.pages import ExecutionQuery

    filters = {
        "experiment": experiment,
        "agent": agent,
        "version": version,
        "verdict": verdict,
        "status": status,
    }
    query = ExecutionQuery.model_validate(filters | {"since": since, "until": until})
    async with connected() as client:
        await print_list(
            client.executions(query),
            as_json,
            lambda e: {
                "id": e.id,
                "launched": e.launched_at,
                "experiment": e.experiment,
                "agents": ", ".join(f"{a.id}@{a.version}" for a in e.agents),
                "status": e.status,
                "verdict": e.verdict,
                "passed": f"{e.counts.passed}/{e.counts.total}",
            },
        )


@app.command()
@command
async def show(id: Id, as_json: Json = False) -> None:
    """Show an execution as it stands."""
    from jurat_cli.session import connected
    from jurat_cli.watching import report

    async with connected() as client:
        await report(client, await client.execution(id), as_json)


@app.command()
@command
async def slots(
    id: Id, scenario: Filter = None, agent: Filter = None, verdict: Filter = None, as_json: Json = False
) -> None:
    """List an execution's slots, each with its run's verdict and results."""
    from jurat_cli.output import print_list
    from jurat_cli.session import connected
    from jurat_domain.pages import RunQuery

    query = RunQuery.model_validate({"scenario": scenario, "agent": agent, "verdict": verdict})
    async with connected() as client:
        await print_list(
            client.slots(id, query),
            as_json,
            lambda run: {
                "run": run.run_id,
                "scenario": run.scenario,
                "agent": f"{run.agent}@{run.agent_version}",
                "status": run.status,
                "verdict": run.verdict,
                "score": run.score,
                "not passed": ", ".join(r.id for r in run.evaluation_results if r.outcome != "passed"),
            },
        )


@app.command()
@command
async def export(id: Id) -> None:
    """Print an execution's results as CSV, a row for each evaluation result."""
    from jurat_cli.session import connected

    async with connected() as client:
        async for chunk in client.export_results(id):
            sys.stdout.buffer.write(chunk)


@app.command()
@command
async def wait(id: Id, as_json: Json = False) -> int:
    """Wait for an execution to end. Exits as `jurat run` does."""
    from jurat_cli.session import connected
    from jurat_cli.watching import report, watch

    async with connected("work") as client:
        (ended,) = await watch(client, [await client.execution(id)])
        return await report(client, ended, as_json)


@app.command()
@command
async def cancel(id: Id, as_json: Json = False) -> None:
    """Stop an execution. What is recorded stays."""
    from jurat_cli.session import connected
    from jurat_cli.watching import report

    async with connected("scheduling") as client:
        await client.cancel(id)
        await report(client, await client.execution(id, wait=30), as_json)
