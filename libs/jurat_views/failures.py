"""Reads the runs of a window or an execution, and reports their failures by kind."""

import asyncio
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from pydantic_core import from_json

from jurat_domain.failures.grouping import Tally, Unpassed
from jurat_domain.failures.report import FailureQuery, Failures, start_of_window
from jurat_domain.run import Run
from jurat_domain.stored import read_stored
from jurat_domain.usage import Usage
from jurat_views.queries import Queries
from jurat_views.rows import document


class Scope(NamedTuple):
    """An execution or a window. It has neither if no execution has ended."""

    experiment: str
    execution: str | None = None
    since: datetime | None = None


async def choose_scope(queries: Queries, experiment: str, query: FailureQuery, window: float, now: datetime) -> Scope:
    """Take what the query names. Else take the window if there are published runs, else the newest ended execution."""
    if query.execution:
        return Scope(experiment, query.execution)
    if query.since or await queries.rows("has_published_runs", experiment=experiment):
        return Scope(experiment, since=start_of_window(query.since or window, now))
    newest = await queries.rows("newest_ended_execution", experiment=experiment)
    return Scope(experiment, newest[0]["id"] if newest else None)


async def read_tally(queries: Queries, scope: Scope, query: FailureQuery) -> Tally:
    sequence = None
    if scope.execution:
        what = f"execution '{scope.execution}' of the experiment '{scope.experiment}'"
        sequence = (await queries.one(what, "execution_of_experiment", **scope._asdict()))["sequence"]
    elif scope.since is None:
        return Tally(0, [], {})
    filters = query.model_dump(include={"agent", "version", "tag"})
    (runs,), named = await asyncio.gather(
        queries.rows("unpassed_runs", **scope._asdict(), sequence=sequence, **filters),
        queries.rows("named_reasons", experiment=scope.experiment),
    )
    unpassed = list(map(Unpassed._make, from_json(runs["unpassed"] or "[]")))
    return Tally(runs["passed"], unpassed, {row["reason"]: row["kind"] for row in named})


async def runs_at(queries: Queries, positions: Iterable[int]) -> dict[int, Run]:
    return {row["position"]: document(Run, row) for row in await queries.rows("runs_at", positions=list(positions))}


async def read_failures(queries: Queries, scope: Scope, query: FailureQuery) -> Failures:
    tally = await read_tally(queries, scope, query)
    groups, counts = tally.groups(query.limit), tally.counts()
    examples = await runs_at(queries, (position for group in groups for position in group.examples()))
    paid = await queries.rows("naming_usage", experiment=scope.experiment)
    return Failures(
        **scope._asdict(),
        counts=counts,
        failures=counts.failed + counts.agent_faults,
        kinds=[group.as_kind(examples) for group in groups],
        unjudged=tally.unjudged(),
        waiting=counts.total - counts.decided,
        unnamed=len(tally.unnamed()),
        naming_usage=sum((read_stored(Usage, row["usage"]) for row in paid), Usage()),
    )
