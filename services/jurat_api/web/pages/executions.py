from typing import Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import executions as api
from jurat_api.routes.tables import export_results
from jurat_api.web.filled import filled
from jurat_api.web.visit import Visit, page_router, see
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal
from jurat_views.grid import GridQuery, grid

router = page_router()


@router.get("/executions")
async def list_executions(
    jurat: Jurat,
    visit: Visit,
    experiment: str = "",
    agent: str = "",
    verdict: str = "",
    status: str = "",
    cursor: str = "",
) -> Response:
    typed = {"experiment": experiment, "agent": agent, "verdict": verdict, "status": status}
    try:
        query = filled(ExecutionQuery, {**typed, "cursor": cursor, "limit": 30})
    except Refusal as refusal:
        return visit.page("executions.html", refusal.status, error=refusal, typed=typed, page=None)
    return visit.page("executions.html", typed=typed, page=await jurat.queries.executions(query))


@router.get("/executions/{id}")
async def show_execution(
    jurat: Jurat,
    visit: Visit,
    id: ExecutionId,
    verdict: str = "",
    agent: str = "",
    scenario: str = "",
    cursor: str = "",
) -> Response:
    execution = await api.get_execution(jurat, id)
    before = ExecutionQuery(experiment=execution.experiment, until=execution.launched_at, status="finished", limit=1)
    previous = next(iter((await jurat.queries.executions(before)).data), None)
    typed = {"verdict": verdict, "agent": agent, "scenario": scenario}
    values = {"execution": execution, "previous": previous, "typed": typed, "cursor": cursor}
    try:
        query = filled(GridQuery, {**typed, "cursor": cursor})
    except Refusal as refusal:
        return visit.page("execution.html", refusal.status, error=refusal, grid=None, **values)
    return visit.page("execution.html", 200, grid=await grid(jurat.queries, execution, query), **values)


@router.get("/executions/{id}/export")
async def export(jurat: Jurat, id: ExecutionId) -> Response:
    return await export_results(jurat, id)


@router.post("/executions/{id}/{action}")
async def act(
    jurat: Jurat, visit: Visit, id: ExecutionId, action: Literal["cancel", "delete", "retry", "rejudge"]
) -> Response:
    assert visit.key
    match action:
        case "cancel":
            await api.cancel(jurat, visit.key, id)
        case "delete":
            await api.delete(jurat, visit.key, id)
            return see("/executions")
        case "retry":
            id = (await api.retry(jurat, visit.key, id)).id
        case "rejudge":
            id = (await api.rejudge(jurat, visit.key, id)).id
    return see(f"/executions/{id}")
