"""Lists, shows and controls executions."""

from functools import partial
from typing import Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import executions as api
from jurat_api.routes.rows import export_results
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
from jurat_domain.execution import Execution
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal
from jurat_formats import tag_tables
from jurat_views.grid import GridQuery, grid
from jurat_views.tags import tag_breakdown

router = page_router()
router.get("/executions/{id}/export")(export_results)


@router.get("/executions")
async def list_executions(jurat: Jurat, user: User, cursor: str = "") -> Response:
    typed = pick(user.request.query_params, "experiment", "agent", "verdict", "status", "confirms", "published")
    try:
        query = parse_form(ExecutionQuery, {**typed, "cursor": cursor, "limit": 30})
    except Refusal as refusal:
        return user.page("executions.html", refusal, typed=typed, page=None)
    return user.page("executions.html", typed=typed, page=await jurat.queries.executions(query))


@router.get("/executions/{id}")
async def show_execution(jurat: Jurat, user: User, id: ExecutionId, cursor: str = "") -> Response:
    execution = await api.get_execution(jurat, id)
    before = ExecutionQuery(experiment=execution.experiment, until=execution.launched_at, status="finished", limit=20)
    previous = last_with_same_agents(execution, (await jurat.queries.executions(before)).data)
    typed = pick(user.request.query_params, "verdict", "agent", "scenario", "tag")
    confirmed = bool((await jurat.queries.executions(ExecutionQuery(confirms=id, limit=1))).data)
    page = partial(user.page, "execution.html", execution=execution, previous=previous, confirmed=confirmed)
    try:
        query = parse_form(GridQuery, {**typed, "cursor": cursor})
    except Refusal as refusal:
        return page(refusal, typed=typed, cursor=cursor, grid=None, tags=None)
    tags = await tag_breakdown(jurat.queries, execution, tag_tables.SHOWN, only=query.tag)
    return page(typed=typed, cursor=cursor, grid=await grid(jurat.queries, execution, query), tags=tags)


def last_with_same_agents(execution: Execution, older: list[Execution]) -> Execution | None:
    """Choose what to compare with. Prefer an execution of all scenarios, since a partial one may share none."""
    if execution.status == "running" or execution.confirms:
        return None
    agents = [agent.id for agent in execution.agents]
    same = [e for e in older if e.status == "finished" and [agent.id for agent in e.agents] == agents]
    full = [e for e in same if e.all_scenarios]
    return next(iter(full or same), None)


@router.post("/executions/{id}/{action}")
async def act(
    jurat: Jurat, user: User, id: ExecutionId, action: Literal["cancel", "delete", "retry", "rejudge"]
) -> Response:
    match action:
        case "cancel":
            await api.cancel(jurat, user.key, id)
        case "delete":
            await api.delete(jurat, user.key, Response(), id)
            return redirect("/executions")
        case "retry":
            id = (await api.retry(jurat, user.key, id)).id
        case "rejudge":
            id = (await api.rejudge(jurat, user.key, id)).id
    return redirect(f"/executions/{id}")
