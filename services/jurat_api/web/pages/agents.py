from typing import Annotated, Any

from fastapi import Form, Response

from jurat_api.backend import Backend, Jurat
from jurat_api.web.filled import filled
from jurat_api.web.visit import Visit, Visitor, page_router, see
from jurat_commands import agents
from jurat_domain.base import Id, Model
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Refusal
from jurat_domain.versions import Label

router = page_router()


class Move(Model):
    label: Label
    version: int


@router.get("/agents")
async def list_agents(jurat: Jurat, visit: Visit, cursor: str | None = None) -> Response:
    return visit.page("agents.html", page=await jurat.queries.agents(PageQuery(cursor=cursor)))


@router.get("/agents/{id}")
async def show_agent(jurat: Jurat, visit: Visit, id: Id, cursor: str | None = None) -> Response:
    return await _page(jurat, visit, id, cursor, typed={})


@router.post("/agents/{id}")
async def move_label(
    jurat: Jurat, visit: Visit, id: Id, label: Annotated[str, Form()] = "", version: Annotated[str, Form()] = ""
) -> Response:
    typed = {"label": label, "version": version}
    try:
        move = filled(Move, typed)
        await jurat.write(agents.label(jurat.log, visit.key, f"{id}@{move.version}", move.label))
    except Refusal as refusal:
        return await _page(jurat, visit, id, None, typed=typed, error=refusal)
    return see(f"/agents/{id}")


async def _page(jurat: Backend, visit: Visitor, id: str, cursor: str | None, **values: Any) -> Response:
    versions = await jurat.queries.agent_versions(id, PageQuery(limit=20, cursor=cursor))
    return visit.page("agent.html", id=id, page=versions, **values)
