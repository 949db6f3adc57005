"""Ended executions, written as a sign for each run."""

from jurat_domain.comparing.table import OutcomeKey, OutcomeTable
from jurat_domain.execution import Execution
from jurat_domain.plan import Plan, run_id
from jurat_domain.progress import Progress, verdict_computed
from jurat_domain.scoring import Decision
from tests.domain.test_scoring import NOW, launch_of

RUNS = {
    "+": (OutcomeKey("pass"), 1, 0.5),
    "-": (OutcomeKey("fail", failed=("e",)), 3, 0.25),
    "!": (OutcomeKey("none", "time_limit"), None, None),
    "?": (OutcomeKey("none", "judge_error"), 100, 100),
}


def ended(scenarios, agents="a", origin="agent", system="Be kind.", **experiment):
    """A scenario is written as its runs, with a space between agents."""
    definition = {"id": "a", "kind": "model", "model": "m", "system": system}
    pinned = {"version": 1, "digest": "d", "definition": definition, "created_at": NOW}
    listed = [{"id": f"s{n}", "expectation": "ok"} for n in range(len(scenarios))]
    plan = Plan(
        experiment={"id": "x", "revision": 1, "scenarios": listed, **experiment},
        all_scenarios=True,
        agents=[{"id": name, "selector": name, **pinned} for name in agents],
        repetitions=len(scenarios[0].split()[0]),
        concurrency=1,
        patience=1,
        origin=origin,
    )
    progress, execution = Progress(launch_of(plan)), Execution.of(launch_of(plan))
    marks, seconds, costs = zip(*(RUNS[sign] for sign in "".join(scenarios).replace(" ", "")), strict=True)
    for slot, run in enumerate(marks):
        progress.apply(verdict_computed(plan, run_id("x", slot), Decision(run.verdict, None, run.reason), NOW))
    execution.apply(progress.finish(NOW))
    ids = [scenario["id"] for scenario in listed]
    return OutcomeTable(
        execution, plan.agents, None, ids, ["digest"] * len(ids), marks, seconds, costs, [None] * len(marks)
    )
