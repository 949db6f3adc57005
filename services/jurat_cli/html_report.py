"""Fetches the runs for the HTML report."""

from jurat_api.web import report
from jurat_api.web.run_view import RunView
from jurat_cli.report import not_passed
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.execution import Execution


async def html_report(
    client: AsyncClient, ended: list[Execution], compared: dict[str, Comparison], with_baseline: bool
) -> bytes:
    return report.document([await _part(client, e, compared.get(e.experiment)) for e in ended], with_baseline)


async def _part(client: AsyncClient, execution: Execution, comparison: Comparison | None) -> report.Part:
    tags = await client.tags(execution.id, report.TAGS)
    if execution.counts.passed == execution.counts.total:
        return report.Part(execution, comparison, [], [], tags)
    experiment = await client.experiment(execution.experiment)
    # Leave out the scenarios of an experiment edited since the launch: the questions may differ.
    scenarios = {s.id: s for s in experiment.scenarios} if experiment.revision == execution.experiment_revision else {}
    suspects = comparison.suspects[: report.RUNS] if comparison else []
    failing = report.failing_scenarios(await client.outcomes(execution.id))
    most = min(max(len(failing), report.RUNS), report.MAX_RUNS)
    runs = [await client.run(suspect.run) for suspect in suspects] + await not_passed(client, execution, most)
    views: dict[str, RunView] = {}
    for run in runs:
        if run.run_id not in views:
            record = [step async for step in client.record(run.run_id)]
            views[run.run_id] = RunView.of(run, scenarios.get(run.scenario), record, report.EXCERPT_LIMITS)
    return report.Part(execution, comparison, failing, list(views.values()), tags)
