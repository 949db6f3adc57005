"""Launches, reads, cancels and deletes executions."""

import asyncio
from time import monotonic
from typing import Annotated

from fastapi import Header, Query, Response

from jurat_api.backend import Caller, Jurat, log_timeout
from jurat_api.router import keyed_router
from jurat_bus import subjects
from jurat_commands import deletions, launches, stops
from jurat_commands.plans import require_not_deleted
from jurat_commands.redo import redo
from jurat_domain.execution import Execution, Score
from jurat_domain.launch import LaunchRequest
from jurat_domain.pages import ExecutionId, ExecutionQuery, Page, RunQuery, ScoreQuery
from jurat_domain.redo import RedoOptions
from jurat_domain.refusals import NotFound, Unavailable
from jurat_domain.run import Run
from jurat_domain.tag_results import TagBreakdown
from jurat_views.tags import tag_breakdown

router = keyed_router("executions")

ERASING_SECONDS = 10


@router.post("/executions", status_code=201)
async def launch(
    jurat: Jurat, key: Caller, request: LaunchRequest, idempotency_key: Annotated[str | None, Header()] = None
) -> Execution:
    """Launch an execution. A repeat with the same API key and `Idempotency-Key` launches nothing new.

    Another request with that key is refused.
    """
    request.default_judge = request.default_judge or jurat.settings.judge
    cause = (key.id, idempotency_key) if idempotency_key else ()
    execution = launches.execution_id(*cause, project=jurat.log.project)
    return await jurat.write(launches.launch(jurat.log, key, request, execution, jurat.history))


@router.get("/executions")
async def list_executions(jurat: Jurat, query: Annotated[ExecutionQuery, Query()]) -> Page[Execution]:
    """List executions, newest first."""
    return await jurat.queries.executions(query)


@router.get("/executions/{id}")
async def get_execution(jurat: Jurat, id: ExecutionId, wait: Annotated[float, Query(ge=0, le=60)] = 0) -> Execution:
    """Return the execution, after waiting up to `wait` seconds for it to end."""
    began = monotonic()
    try:
        while (execution := await jurat.queries.execution(id)).status == "running" and monotonic() - began < wait:
            await asyncio.sleep(min(0.1, 0.01 + (monotonic() - began) / 300))
    except NotFound:
        async with log_timeout():
            await require_not_deleted(jurat.log, id)
            if await jurat.log.has(subjects.execution(id, "launched")):
                raise Unavailable("the read models have not reached this execution yet") from None
        raise
    return await jurat.call(jurat.waits.explain(execution))


@router.get("/executions/{id}/slots")
async def list_slots(jurat: Jurat, id: ExecutionId, query: Annotated[RunQuery, Query()]) -> Page[Run]:
    """List runs by scenario, then agent, then repetition."""
    return await jurat.queries.slots(id, query)


@router.get("/executions/{id}/tags")
async def get_tags(jurat: Jurat, id: ExecutionId, limit: Annotated[int | None, Query(ge=1)] = None) -> TagBreakdown:
    """Count the slots of each tag, the worst tag first. Without `limit`, give every tag."""
    return await tag_breakdown(jurat.queries, await get_execution(jurat, id), limit)


@router.post("/executions/{id}/cancel", status_code=202)
async def cancel(jurat: Jurat, key: Caller, id: ExecutionId) -> None:
    """Stop the execution within seconds, unless it has ended."""
    await jurat.write(stops.cancel(jurat.log, key, id))


@router.post("/executions/{id}/rejudge", status_code=201)
async def rejudge(jurat: Jurat, key: Caller, id: ExecutionId, options: RedoOptions | None = None) -> Execution:
    """Judge the stored runs by the current evaluations, in a new execution. Only changed questions are asked."""
    options = options or RedoOptions()
    options.default_judge = options.default_judge or jurat.settings.judge
    return await jurat.write(redo(jurat.log, key, id, "rejudge", options))


@router.post("/executions/{id}/retry", status_code=201)
async def retry(jurat: Jurat, key: Caller, id: ExecutionId, options: RedoOptions | None = None) -> Execution:
    """Redo the unjudged slots, in a new execution that carries the others over."""
    return await jurat.write(redo(jurat.log, key, id, "retry", options or RedoOptions()))


@router.post("/executions/{id}/delete", responses={202: {"description": "Deleted, and still being erased."}})
async def delete(jurat: Jurat, key: Caller, response: Response, id: ExecutionId) -> None:
    """Erase an ended execution for good. Repeat the request until it answers 200, to know that all is erased."""
    deleted = await jurat.write(deletions.delete(jurat.log, key, id))
    try:
        async with asyncio.timeout(ERASING_SECONDS):
            for execution in deleted:
                await deletions.erase_execution(jurat.log, execution)
    except TimeoutError:  # The verdict service goes on with it.
        response.status_code = 202


@router.get("/scores")
async def list_scores(jurat: Jurat, query: Annotated[ScoreQuery, Query()]) -> Page[Score]:
    """List each agent's pass rate and mean score in each ended execution, newest first."""
    return await jurat.queries.scores(query)
