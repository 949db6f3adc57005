"""Prints executions and runs."""

from collections import Counter
from collections.abc import Sequence
from typing import Self

from rich.console import Console
from rich.text import Text

from jurat_cli.invocation import NO_VERDICT
from jurat_cli.output import for_people, print_json, print_json_list, printable, tell
from jurat_cli.tables import Row, print_table, print_tag_table, say, verdict_of, verdict_text
from jurat_client import AsyncClient
from jurat_domain.comparing.intervals import is_narrow
from jurat_domain.execution import Execution, ExecutionAgent
from jurat_domain.limits import MAX_PAGE
from jurat_domain.results import EvaluationResult
from jurat_domain.run import Run
from jurat_domain.tag_results import TagResult
from jurat_domain.text import first_few, shorten
from jurat_domain.usage import Usage
from jurat_formats import tag_tables
from jurat_formats.failures import FAULTS, error_line, why
from jurat_formats.numbers import percent, tokens_and_cost

SHOWN_RUNS = 20
_MAX_READ = 2000


class ReportedExecution(Execution):
    """An execution as `--json` prints it."""

    tags: list[TagResult]

    @classmethod
    async def fetch(cls, client: AsyncClient, execution: Execution, **more: object) -> Self:
        return cls.model_validate(vars(execution) | more | {"tags": (await client.tags(execution.id)).tags})


async def report(client: AsyncClient, ended: Execution | list[Execution], as_json: bool) -> int:
    """Print the executions, and return the exit code for their verdicts."""
    executions = ended if isinstance(ended, list) else [ended]
    if for_people(as_json):
        for execution in executions:
            await print_execution(client, execution)
    else:
        tell_stops(executions)
        reported = [await ReportedExecution.fetch(client, execution) for execution in executions]
        if isinstance(ended, list):
            print_json_list(reported)
        else:
            print_json(reported[0])
    return exit_code(executions)


def tell_stops(executions: Sequence[Execution]) -> None:
    for execution in executions:
        if execution.reason:
            tell(f"{execution.experiment} was {execution.status}: {execution.reason}")


def exit_code(executions: Sequence[Execution]) -> int:
    verdicts = {execution.verdict for execution in executions}
    if verdicts & {"fail", "partial"}:
        return 1
    return 0 if verdicts <= {"pass"} else NO_VERDICT


async def print_execution(client: AsyncClient, execution: Execution, with_failures: bool = True) -> None:
    for agent in execution.agents:
        if previous := agent.against_previous:
            say(f"{agent.id}@{agent.version} against {previous.base}, {previous.summary}", "bold")
    if with_failures and (runs := await not_passed(client, execution, SHOWN_RUNS, with_cancelled=False)):
        say("")
        print_table([row for run in runs for row in _failure_rows(run)], ruled=True)
        if (more := execution.counts.decided - execution.counts.passed - len(runs)) > 0:
            say(f"\nand {more} more: jurat executions slots {execution.id}", "dim")
    print_tag_table(tag_tables.results(execution, await client.tags(execution.id, tag_tables.SHOWN)))
    say("")
    print_table(
        [
            {"agent": f"{a.id}@{a.version}", "verdict": a.verdict, "pass rate": _rate(a)}
            | {name.replace("_", " "): count for name, count in a.counts if name != "total"}
            for a in execution.agents
        ]
    )
    say("")
    for agent in execution.agents:
        if execution.repetitions > 1 and agent.pass_k is not None:
            Console().print(_flakiness(agent, execution.repetitions))
    tally = f"  {execution.counts.passed} of {execution.counts.total} passed"
    Console().print(Text.assemble((execution.experiment, "bold"), "  ", verdict_text(execution.verdict), tally))
    if execution.reason:
        say(f"{execution.status.capitalize()}: {execution.reason.removeprefix(f'{execution.status} ')}", "yellow")
    if wait := execution.waiting_for:
        say(f"Waiting since {wait.since.astimezone():%F %T}: {wait.detail}", "yellow")
    for image, pinned in execution.images.items():
        say(f"image {image}, pinned to {pinned}", "dim")
    used = _usage("agent", execution.agent_usage) + _usage("judge", execution.judge_usage)
    used += _usage("simulated user", execution.user_usage)
    say(f"execution {execution.id}, {execution.status}{used}", "dim")


def print_run(run: Run) -> None:
    title = f"{run.scenario} by {run.agent}@{run.agent_version}, repetition {run.repetition}"
    score = "" if run.score is None else f"  score {percent(run.score)}"
    Console().print(Text.assemble((title, "bold"), "  ", verdict_text(verdict_of(run)), score))
    if run.is_agent_fault:
        say(f"{FAULTS[run.status]}, which counts against it.", "red")
    say(f"{run.status}: {run.message}" if run.message else run.status)
    if run.evaluation_results:
        say("")
        rows = [{"evaluation": r.id, "outcome": r.outcome, "why": _why(r)} for r in run.evaluation_results]
        print_table(rows, ruled=True)
    used = _usage("agent", run.agent_usage) + _usage("judge", run.judge_usage)
    source = f" ({run.record_source})" if run.record_source else ""
    say(f"\nThe record{source}: jurat runs events {run.run_id}{used}", "dim")


async def not_passed(client: AsyncClient, execution: Execution, most: int, with_cancelled: bool = True) -> list[Run]:
    """Fetch runs that did not pass: those that failed, then those with no verdict.

    Each scenario gets a place for each agent before any gets a second, so that repetitions crowd out none.
    """
    runs: list[Run] = []
    turns: dict[str, int] = {}
    seen: Counter[tuple[str, str, int]] = Counter()
    page = min(most * execution.repetitions, MAX_PAGE)
    for verdict in ("fail", "none"):
        start = len(runs)
        async for run in client.slots(execution.id, verdict=verdict, limit=page):
            if with_cancelled or run.reason != "cancelled":
                runs.append(run)
                seen[run.scenario, run.agent, run.agent_version] += 1
                turns[run.run_id] = seen[run.scenario, run.agent, run.agent_version]
            elif run.status == "cancelled" and not run.message:
                break  # This slot never started. Do not page through the many that may follow it.
            if len(seen) >= most or len(runs) - start == _MAX_READ:
                break
    chosen = set(sorted(turns, key=turns.__getitem__)[:most])
    return [run for run in runs if run.run_id in chosen]


def _rate(agent: ExecutionAgent) -> str:
    if not agent.counts.judged:
        return "–"
    if agent.interval and is_narrow(agent.interval):
        low, high = agent.interval
        return f"{percent(agent.pass_rate)}%\n95%: {percent(low)}–{percent(high)}"
    return f"{percent(agent.pass_rate)}%"


def _flakiness(agent: ExecutionAgent, repetitions: int) -> Text:
    line = Text(f"{agent.id}@{agent.version}  pass^{repetitions} {percent(agent.pass_k or 0)}%")
    if agent.flaky_scenarios:
        line.append(f"  flaky: {first_few(agent.flaky_scenarios, SHOWN_RUNS, agent.flaky_count)}", "yellow")
    return line


def _failure_rows(run: Run) -> list[Row]:
    who = Text.assemble((run.scenario, "bold"), f"\n{run.agent}@{run.agent_version}\n", (run.run_id, "dim"))
    failures = [(r.id, _why(r)) for r in run.evaluation_results if r.outcome != "passed"]
    if not failures:
        what = f"agent fault\n({run.status.replace('_', ' ')})" if run.is_agent_fault else run.status
        failures = [(what, Text(printable(error_line(run.message or "", 600))))]
    return [
        {"scenario": "" if position else who, "failed": Text(what, "red"), "why": cause}
        for position, (what, cause) in enumerate(failures)
    ]


def _why(result: EvaluationResult) -> Text:
    text = Text(printable(why(result, 600)))
    if result.split:
        text.append(" The votes were split.", "yellow")
    for passage in result.evidence[:3]:
        quote = printable(shorten(" ".join(passage.quote.split()), 200))
        text.append(f"\n{passage.type.replace('_', ' ')}: ", "dim").append(f"“{quote}”", "italic")
    return text


def _usage(who: str, usage: Usage) -> str:
    return f"; {who} {tokens_and_cost(usage)}" if usage.tokens else ""
