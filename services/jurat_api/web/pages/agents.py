"""Shows agents and their versions, and moves and removes labels."""

from itertools import pairwise
from typing import Any

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
from jurat_commands import agents
from jurat_domain.agents.changes import AgentChanges
from jurat_domain.base import Id, Model
from jurat_domain.pages import ExecutionQuery, PageQuery
from jurat_domain.refusals import Refusal
from jurat_domain.text import first_few, shorten
from jurat_domain.versions import Label

router = page_router()

VERSIONS = 20


class Move(Model):
    label: Label
    version: int


@router.get("/agents")
async def list_agents(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    page = await jurat.queries.agents(PageQuery(cursor=cursor))
    labels = await jurat.queries.agent_labels([agent.id for agent in page.data])
    return user.page("agents.html", page=page, labels=labels)


@router.get("/agents/{id}")
async def show_agent(jurat: Jurat, user: User, id: Id, cursor: str | None = None) -> Response:
    return await _page(jurat, user, id, cursor, typed={})


@router.post("/agents/{id}")
async def change_label(jurat: Jurat, user: User, id: Id) -> Response:
    typed = pick(await user.request.form(), "label", "version", "remove")
    try:
        if typed["remove"]:
            await jurat.write(agents.unlabel(jurat.log, user.key, id, typed["remove"]))
        else:
            move = parse_form(Move, pick(typed, "label", "version"))
            await jurat.write(agents.label(jurat.log, user.key, f"{id}@{move.version}", move.label))
    except Refusal as refusal:
        return await _page(jurat, user, id, None, typed=typed, error=refusal)
    return redirect(f"/agents/{id}")


async def _page(jurat: Jurat, user: User, id: str, cursor: str | None, **values: Any) -> Response:
    versions = await jurat.queries.agent_versions(id, PageQuery(limit=VERSIONS, cursor=cursor))
    shown = versions.data
    if versions.next_cursor:  # The last version of the page is compared with the first of the next.
        shown = shown + (await jurat.queries.agent_versions(id, PageQuery(limit=1, cursor=versions.next_cursor))).data
    return user.page(
        "agent.html",
        id=id,
        page=versions,
        latest=await jurat.call(agents.select(jurat.log, id)),
        changes={new.version: AgentChanges.between(old, new) for new, old in pairwise(shown)},
        in_words=_in_words,
        labels=(await jurat.queries.agent_labels([id]))[id],
        has_run=bool((await jurat.queries.executions(ExecutionQuery(agent=id, limit=1))).data),
        default_judge=jurat.settings.judge,
        **values,
    )


def _in_words(changes: AgentChanges) -> str:
    fields = ["system prompt" if change.field == "system" else change.field for change in changes.definition]
    parts = [f"{shorten(field, 60)} changed" for field in fields]
    parts += [f"{shorten(file, 100)} {how}" for file, how in changes.sources.items()]
    return first_few(parts, 8) or "nothing changed"
