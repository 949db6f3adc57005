"""An execution and a run, as a person reads them."""

from rich.console import Console
from rich.text import Text

from jurat_cli.output import printable
from jurat_cli.tables import print_table, verdict_text
from jurat_client import AsyncClient
from jurat_domain.execution import Execution, ExecutionAgent
from jurat_domain.pages import RunQuery
from jurat_domain.results import EvaluationResult
from jurat_domain.run import Run
from jurat_domain.text import shorten
from jurat_domain.usage import Usage
from jurat_formats.numbers import percent

SHOWN_RUNS = 20
_CAUSES = {
    "unclear": "The judge found it unclear. ",
    "below_floor": "The score is below the floor. ",
    "low_confidence": "The judge said yes, with too little confidence. ",
    "no_evidence": "The judge said yes, but the record has no evidence of it. ",
}


async def print_execution(client: AsyncClient, execution: Execution) -> None:
    console = Console(highlight=False)
    runs: list[Run] = []
    for query in (RunQuery(verdict="fail", limit=SHOWN_RUNS), RunQuery(verdict="none", limit=SHOWN_RUNS)):
        async for run in client.slots(execution.id, query):
            if len(runs) == SHOWN_RUNS or (run.status == "cancelled" and not run.message):
                break
            runs += [run] if run.reason != "cancelled" else []
    if runs:
        console.print()
        print_table([row for run in runs for row in _failures(run)], ruled=True)
        if (more := execution.counts.decided - execution.counts.passed - len(runs)) > 0:
            console.print(f"\nand {more} more: jurat executions slots {execution.id}", style="dim")
    console.print()
    print_table(
        [
            {"agent": f"{a.id}@{a.version}", "verdict": a.verdict, "pass rate": _rate(a)}
            | {name.replace("_", " "): count for name, count in a.counts if name != "total"}
            for a in execution.agents
        ]
    )
    console.print()
    for agent in execution.agents:
        if execution.repetitions > 1 and agent.pass_k is not None:
            console.print(_steadiness(agent, execution.repetitions))
    tally = f"  {execution.counts.passed} of {execution.counts.total} passed"
    console.print(Text.assemble((execution.experiment, "bold"), "  ", verdict_text(execution.verdict), tally))
    if execution.reason:
        console.print(Text(printable(f"{execution.status.capitalize()}: {execution.reason}"), "yellow"))
    if wait := execution.waiting_for:
        console.print(Text(printable(f"Waiting since {wait.since.astimezone():%F %T}: {wait.detail}"), "yellow"))
    used = _usage("agent", execution.agent_usage) + _usage("judge", execution.judge_usage)
    used += _usage("simulated user", execution.user_usage)
    console.print(f"execution {execution.id}, {execution.status}{used}", style="dim")


def print_run(run: Run) -> None:
    console = Console(highlight=False)
    title = f"{run.scenario} by {run.agent}@{run.agent_version}, repetition {run.repetition}"
    score = "" if run.score is None else f"  score {percent(run.score)}"
    console.print(Text.assemble((title, "bold"), "  ", verdict_text(run.verdict), score))
    console.print(Text(printable(f"{run.status}: {run.message}" if run.message else run.status)))
    if run.evaluation_results:
        console.print()
        rows = [{"evaluation": r.id, "outcome": r.outcome, "why": _why(r)} for r in run.evaluation_results]
        print_table(rows, ruled=True)
    used = _usage("agent", run.agent_usage) + _usage("judge", run.judge_usage)
    console.print(f"\nThe record: jurat runs events {run.run_id}{used}", style="dim")


def _rate(agent: ExecutionAgent) -> str:
    interval = f"\n95%: {'–'.join(map(percent, agent.interval))}" if agent.interval else ""
    return f"{percent(agent.pass_rate)}%{interval}"


def _steadiness(agent: ExecutionAgent, repetitions: int) -> Text:
    line = Text(f"{agent.id}@{agent.version}  pass^{repetitions} {percent(agent.pass_k or 0)}%")
    if named := agent.flaky_scenarios[:SHOWN_RUNS]:
        more = f" and {agent.flaky_count - len(named)} more" if agent.flaky_count > len(named) else ""
        line.append(f"  flaky: {', '.join(named)}{more}", "yellow")
    return line


def _failures(run: Run) -> list[dict[str, object]]:
    who = Text.assemble((run.scenario, "bold"), f"\n{run.agent}@{run.agent_version}\n", (run.run_id, "dim"))
    failures = [(r.id, _why(r)) for r in run.evaluation_results if r.outcome != "passed"]
    failures = failures or [(run.status, Text(printable(shorten(run.message or "", 600))))]
    return [
        {"scenario": "" if position else who, "failed": Text(what, "red"), "why": why}
        for position, (what, why) in enumerate(failures)
    ]


def _why(result: EvaluationResult) -> Text:
    score = "" if result.score is None else f" (score {percent(result.score)})"
    why = Text(printable(f"{_CAUSES.get(result.cause or '', '')}{shorten(result.reasoning, 600)}{score}"))
    why.append(" The votes were split." * result.split, "yellow")
    for passage in result.evidence[:3]:
        quote = printable(shorten(" ".join(passage.quote.split()), 200))
        why.append(f"\n{passage.type.replace('_', ' ')}: ", "dim").append(f"“{quote}”", "italic")
    return why


def _usage(who: str, usage: Usage) -> str:
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    return f"; {who} {usage.tokens:,} tokens, {cost}" if usage.tokens else ""
