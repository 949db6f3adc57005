"""Fetches the runs for the HTML report."""

from collections.abc import AsyncIterator

from jurat_api.web import report
from jurat_api.web.run_view import RunView
from jurat_client import AsyncClient
from jurat_domain.comparing.comparison import Comparison
from jurat_domain.execution import Execution
from jurat_domain.run import Run


async def html_report(
    client: AsyncClient, ended: list[Execution], compared: dict[str, Comparison], with_baseline: bool
) -> bytes:
    return report.document([await _part(client, e, compared.get(e.experiment)) for e in ended], with_baseline)


async def _part(client: AsyncClient, execution: Execution, comparison: Comparison | None) -> report.Part:
    if execution.counts.passed == execution.counts.total:
        return report.Part(execution, comparison, [])
    experiment = await client.experiment(execution.experiment)
    # Leave out the scenarios of an experiment edited since the launch: the questions may differ.
    scenarios = {s.id: s for s in experiment.scenarios} if experiment.revision == execution.experiment_revision else {}
    views: dict[str, RunView] = {}
    async for run in _not_passed(client, execution, comparison):
        if run.run_id not in views:
            record = [step async for step in client.record(run.run_id)]
            views[run.run_id] = RunView.of(run, scenarios.get(run.scenario), record, report.EXCERPT_LIMITS)
        if len(views) == report.RUNS:
            break
    return report.Part(execution, comparison, list(views.values()))


async def _not_passed(client: AsyncClient, execution: Execution, comparison: Comparison | None) -> AsyncIterator[Run]:
    """Yield one run for each suspected regression, then all runs that did not pass."""
    for suspect in comparison.suspects[: report.RUNS] if comparison else []:
        yield await client.run(suspect.run)
    for verdict in ("fail", "none"):
        async for run in client.slots(execution.id, verdict=verdict, limit=report.RUNS):
            yield run
