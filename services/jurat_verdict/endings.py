"""Reports how a run ended to metrics and traces."""

from jurat_bus import subjects
from jurat_bus.log import Log
from jurat_domain.events import RunEnded, RunFailed, RunQueued
from jurat_telemetry import metrics, traces


async def report_ending(log: Log, ended: RunEnded) -> None:
    status = ended.status if isinstance(ended, RunFailed) else "completed"
    if traces.tracer:
        queued = await log.last(subjects.run(ended.run_id, "queued.>"), RunQueued)
        traces.tracer.root(ended.run_id, status, (queued or ended).at, ended.at)
    if metrics.meters:
        metrics.meters.runs.labels(status).inc()
