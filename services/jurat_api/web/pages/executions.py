from typing import Any, Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import executions as api
from jurat_api.routes.tables import export_results
from jurat_api.web.filled import filled
from jurat_api.web.visit import Visit, page_router, see
from jurat_domain.execution import Execution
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
    confirms: str = "",
    cursor: str = "",
) -> Response:
    typed = {"experiment": experiment, "agent": agent, "verdict": verdict, "status": status, "confirms": confirms}
    try:
        query = filled(ExecutionQuery, {**typed, "cursor": cursor, "limit": 30})
    except Refusal as refusal:
        return visit.page("executions.html", refusal, typed=typed, page=None)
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
    before = ExecutionQuery(experiment=execution.experiment, until=execution.launched_at, status="finished", limit=20)
    previous = base_for(execution, (await jurat.queries.executions(before)).data)
    typed = {"verdict": verdict, "agent": agent, "scenario": scenario}
    shown, error = None, None
    try:
        query = filled(GridQuery, {**typed, "cursor": cursor})
    except Refusal as refusal:
        error = refusal
    else:
        shown = await grid(jurat.queries, execution, query)
    confirmed = bool((await jurat.queries.executions(ExecutionQuery(confirms=id, limit=1))).data)
    related: dict[str, Any] = {"previous": previous, "confirmed": confirmed}
    return visit.page("execution.html", error, execution=execution, grid=shown, typed=typed, cursor=cursor, **related)


def base_for(execution: Execution, older: list[Execution]) -> Execution | None:
    """What to compare it with: the last to finish with the same agents."""
    if execution.status == "running" or execution.confirms:
        return None
    agents = [agent.id for agent in execution.agents]
    return next((e for e in older if e.status == "finished" and [agent.id for agent in e.agents] == agents), None)


@router.get("/executions/{id}/export")
async def export(jurat: Jurat, id: ExecutionId) -> Response:
    return await export_results(jurat, id)


@router.post("/executions/{id}/{action}")
async def act(
    jurat: Jurat, visit: Visit, id: ExecutionId, action: Literal["cancel", "delete", "retry", "rejudge"]
) -> Response:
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
