"""Implements `jurat executions`."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

from jurat_cli import suspects
from jurat_cli.comparison_report import print_answer, print_details
from jurat_cli.options import (
    Agents,
    Concurrency,
    Failed,
    Judge,
    MaxCost,
    Patience,
    Repetitions,
    Scenarios,
    Tags,
    default_judge,
    launch_options,
)
from jurat_cli.output import Json, for_people, print_json, print_one, tell
from jurat_cli.report import report
from jurat_cli.session import connected
from jurat_cli.tables import print_list, verdict_of
from jurat_cli.watching import defer_interrupt, watch, watch_and_report
from jurat_domain.pages import ExecutionQuery, RunQuery

Id = Annotated[str, Argument(help="The execution's id.")]
Filter = str | None
OtherJudge = Annotated[str | None, Option(help="Judge with this provider/model instead.")]
SideAgent = Annotated[str | None, Option(help="Only this agent of that side: bot, bot@3 or bot@prod.")]


async def launch(
    experiment: str,
    scenarios: Scenarios = None,
    tags: Tags = None,
    failed: Failed = False,
    agents: Agents = None,
    repetitions: Repetitions = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    judge: Judge = None,
    patience: Patience = 900,
    confirm: Annotated[bool, Option("--confirm", help="Re-run what broke since the previous execution.")] = False,
    as_json: Json = False,
) -> None:
    """Launch a saved experiment, and return at once."""
    options = launch_options(scenarios, tags, failed, agents, repetitions, concurrency, max_cost, judge, patience)
    async with connected() as client:
        execution = await client.launch(experiment, options, confirm=confirm)
    print_one(execution, as_json, lambda e: f"Launched {e.counts.total} slots. Next: jurat executions wait {e.id}")


async def list_(
    experiment: Filter = None,
    agent: Filter = None,
    version: int | None = None,
    verdict: Filter = None,
    status: Filter = None,
    since: Annotated[str | None, Option(help="Launched then or later, as in 2027-01-31 or 2027-01-31T09:00Z.")] = None,
    until: Filter = None,
    confirms: Annotated[str | None, Option(help="List the re-runs that confirm this execution's regressions.")] = None,
    published: Annotated[bool, Option("--published", help="List those of published runs and traces.")] = False,
    as_json: Json = False,
) -> None:
    """List executions, newest first."""
    filters = {"experiment": experiment, "agent": agent, "version": version, "verdict": verdict, "status": status}
    query = ExecutionQuery.model_validate(
        filters | {"since": since, "until": until, "confirms": confirms, "published": published}
    )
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


async def show(id: Id, as_json: Json = False) -> None:
    """Show an execution's results so far."""
    async with connected() as client:
        await report(client, await client.execution(id), as_json)


async def slots(
    id: Id,
    scenario: Filter = None,
    tag: Filter = None,
    agent: Filter = None,
    verdict: Filter = None,
    as_json: Json = False,
) -> None:
    """List an execution's slots (planned runs), with their verdicts and results."""
    query = RunQuery.model_validate({"scenario": scenario, "tag": tag, "agent": agent, "verdict": verdict})
    async with connected() as client:
        await print_list(
            client.slots(id, query),
            as_json,
            lambda run: {
                "run": run.run_id,
                "scenario": run.scenario,
                "agent": f"{run.agent}@{run.agent_version}",
                "status": run.status,
                "verdict": verdict_of(run),
                "score": run.score,
                "not passed": ", ".join(r.id for r in run.evaluation_results if r.outcome != "passed"),
            },
        )


async def export(id: Id) -> None:
    """Print an execution's results as CSV, a row for each evaluation result."""
    async with connected() as client:
        async for chunk in client.export_results(id):
            sys.stdout.buffer.write(chunk)


async def wait(id: Id, as_json: Json = False) -> int:
    """Wait for an execution to end. Exits as `jurat run` does."""
    async with connected("work") as client:
        (ended,) = await watch(client, [await client.execution(id)])
        return await report(client, ended, as_json)


async def cancel(id: Id, as_json: Json = False) -> None:
    """Stop an execution. What is recorded stays."""
    async with connected("scheduling") as client:
        await client.cancel(id)
        ended = await client.execution(id, wait=30)
        await report(client, ended, as_json)
        if ended.status in ("finished", "halted"):
            tell(f"Nothing was cancelled: it had {ended.status} already.")


async def compare(
    base: Annotated[str, Argument(help="The execution to compare with.")],
    new: Annotated[str | None, Argument(help="Leave it out to compare the agents of BASE with each other.")] = None,
    base_agent: SideAgent = None,
    new_agent: SideAgent = None,
    confirm: Annotated[bool, Option("--confirm", help="Re-run suspected regressions to rule out flakiness.")] = False,
    max_cost: Annotated[float | None, Option(help="Limit in US dollars for NEW plus its re-runs.")] = None,
    as_json: Json = False,
) -> int:
    """Tell whether NEW did worse or better. Exits 1 for regressed, and 3 when it cannot tell."""
    agents: dict[str, Any] = {"base_agent": base_agent, "new_agent": new_agent}
    async with connected("work" if confirm else "records") as client:
        comparison = await client.compare(base, new, **agents)
        if confirm and comparison.to_confirm:
            request = {"base": base if new else None, "max_cost": max_cost, **agents}
            await suspects.confirm(client, [comparison], [request])
            comparison = await client.compare(base, new, **agents)
        evidence = await suspects.evidence(client, comparison)
    if for_people(as_json):
        print_answer(comparison)
        print_details(comparison, evidence)
    else:
        suspects.tell_answer(comparison, evidence)
        print_json(comparison)
    if comparison.to_confirm and not confirm:
        tell("To tell broken from flaky, repeat this command with --confirm. That runs those scenarios again.")
    return suspects.exit_code([comparison])


async def rejudge(
    id: Id,
    judge: OtherJudge = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    patience: Patience = 60,
    as_json: Json = False,
) -> int:
    """Judge the stored runs by the current evaluations, asking only the questions that changed.

    Makes a new execution, and exits as `jurat run` does.
    """
    options = {"judge": judge, "concurrency": concurrency, "max_cost": max_cost, "patience": patience}
    async with connected("work") as client:
        launched = await defer_interrupt(client.rejudge(id, default_judge=default_judge(), **options))
        return await watch_and_report(client, launched, as_json)


async def retry(
    id: Id,
    judge: OtherJudge = None,
    concurrency: Concurrency = None,
    max_cost: MaxCost = None,
    patience: Patience = 60,
    as_json: Json = False,
) -> int:
    """Redo the slots that were left unjudged. Makes a new execution, and exits as `jurat run` does."""
    options = {"judge": judge, "concurrency": concurrency, "max_cost": max_cost, "patience": patience}
    async with connected("work") as client:
        unjudged = (await client.execution(id)).counts.closed().unjudged
        launched = await defer_interrupt(client.retry(id, default_judge=default_judge(), **options))
        if not unjudged:
            tell(f"Nothing was unjudged in {id}, so {launched.id} is only a copy of it.")
        return await watch_and_report(client, launched, as_json)


async def delete(id: Id) -> None:
    """Erase an ended execution's runs, for good."""
    async with connected() as client:
        await client.delete(id)
    tell(f"The execution {id} is deleted.")
