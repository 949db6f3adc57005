"""Shows agents and their versions, and moves labels."""

from typing import Any

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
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
async def list_agents(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    return user.page("agents.html", page=await jurat.queries.agents(PageQuery(cursor=cursor)))


@router.get("/agents/{id}")
async def show_agent(jurat: Jurat, user: User, id: Id, cursor: str | None = None) -> Response:
    return await _page(jurat, user, id, cursor, typed={})


@router.post("/agents/{id}")
async def move_label(jurat: Jurat, user: User, id: Id) -> Response:
    typed = pick(await user.request.form(), "label", "version")
    try:
        move = parse_form(Move, typed)
        await jurat.write(agents.label(jurat.log, user.key, f"{id}@{move.version}", move.label))
    except Refusal as refusal:
        return await _page(jurat, user, id, None, typed=typed, error=refusal)
    return redirect(f"/agents/{id}")


async def _page(jurat: Jurat, user: User, id: str, cursor: str | None, **values: Any) -> Response:
    versions = await jurat.queries.agent_versions(id, PageQuery(limit=20, cursor=cursor))
    return user.page("agent.html", id=id, page=versions, **values)
