"""Lists, shows and controls executions."""

from typing import Any, Literal

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes import executions as api
from jurat_api.routes.rows import export_results
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.compare_links import to_last_version, to_previous
from jurat_api.web.forms import parse_form, pick
from jurat_api.web.scenario_names import scenario_names
from jurat_domain.execution import Execution
from jurat_domain.pages import ExecutionId, ExecutionQuery
from jurat_domain.refusals import Refusal
from jurat_formats import tag_tables
from jurat_views.grid import GridQuery, grid
from jurat_views.relatives import bases_of, children_of, not_deleted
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
async def show_execution(jurat: Jurat, user: User, id: ExecutionId, cursor: str = "", before: str = "") -> Response:
    execution = await api.get_execution(jurat, id)
    typed = pick(user.request.query_params, "verdict", "agent", "scenario", "tag")
    shown = await _related(jurat, execution)
    shown.update(execution=execution, typed=typed, cursor=cursor or before)
    try:
        query = parse_form(GridQuery, {**typed, "cursor": cursor, "before": before})
    except Refusal as refusal:
        names = await scenario_names(jurat, id, execution.flaky_scenarios)
        return user.page("execution.html", refusal, grid=None, tags=None, names=names, **shown)
    tags = await tag_breakdown(jurat.queries, execution, tag_tables.SHOWN, only=query.tag)
    slots = await grid(jurat.queries, execution, query)
    names = await scenario_names(jurat, id, [*slots.rows, *execution.flaky_scenarios])
    return user.page("execution.html", grid=slots, tags=tags, names=names, **shown)


async def _related(jurat: Jurat, execution: Execution) -> dict[str, Any]:
    """Gather what the page needs to link to other executions."""
    queries = jurat.queries
    (bases,) = await bases_of(queries, [execution])
    compared = [agent.against_previous.base for agent in execution.agents if agent.against_previous]
    return {
        "comparisons": to_previous(execution, bases) + to_last_version(execution, bases),
        "children": await children_of(queries, execution.id),
        "kept": await not_deleted(queries, [execution.parent, *compared]),
        "confirmed": bool((await queries.executions(ExecutionQuery(confirms=execution.id, limit=1))).data),
    }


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
