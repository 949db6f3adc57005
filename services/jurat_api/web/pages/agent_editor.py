"""Creates a model agent, and edits its model and its prompt."""

from typing import Any

from fastapi import Response

from jurat_api.backend import Jurat
from jurat_api.routes.definitions import get_agent
from jurat_api.web.agent_fields import agent_fields, agent_from, as_model_agent, unshown_fields
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
from jurat_api.web.merging import EditConflict, Form
from jurat_api.web.pages.agent_trial import experiments_to_try, launch_trial, require_launchable
from jurat_commands import agents
from jurat_domain.agents import Agent
from jurat_domain.base import Id
from jurat_domain.launch import LaunchRequest
from jurat_domain.refusals import Conflict, NotFound, Refusal
from jurat_domain.versions import AgentVersion

router = page_router()


def _require_admin(user: User) -> None:
    user.key.require("admin", "create or edit an agent")


@router.get("/agents-new")
async def new_page(user: User) -> Response:
    _require_admin(user)
    return user.page("agent_new.html", form=Form.of({}))


@router.post("/agents-new")
async def create(jurat: Jurat, user: User) -> Response:
    _require_admin(user)
    form = Form.read(await user.request.form())
    try:
        agent = agent_from(None, form.typed.get("id", "").strip(), form.typed)

        def change(latest: AgentVersion | None) -> Agent:
            if latest:
                raise Conflict(f"the id '{agent.id}' is taken: choose another")
            return agent

        await jurat.write(agents.edit(jurat.log, user.key, agent.id, change))
    except Refusal as refusal:
        return user.page("agent_new.html", refusal, form=form)
    return redirect(f"/agents/{agent.id}")


@router.get("/agents/{id}/edit")
async def edit_page(jurat: Jurat, user: User, id: Id, experiment: Id | None = None) -> Response:
    _require_admin(user)
    latest = await get_agent(jurat, id)
    saved = agent_fields(as_model_agent(latest.definition))
    return await _page(jurat, user, latest, Form(saved, saved | {"experiment": experiment or ""}))


@router.post("/agents/{id}/edit")
async def save(jurat: Jurat, user: User, id: Id) -> Response:
    _require_admin(user)
    form = Form.read(await user.request.form())
    await get_agent(jurat, id)  # Refuses an agent that does not exist.

    def change(latest: AgentVersion | None) -> Agent:
        if latest is None:
            raise NotFound(f"there is no agent '{id}'")
        known = as_model_agent(latest.definition)
        return agent_from(known, id, form.merged(agent_fields(known)))

    try:
        request = None
        if form.typed.get("then") == "compare":
            request = parse_form(LaunchRequest, pick(form.typed, "experiment", "judge") | {"agents": [id]})
            await require_launchable(jurat, request)
        saved = await jurat.write(agents.edit(jurat.log, user.key, id, change))
        if request:
            return redirect(await launch_trial(jurat, user.key, saved, request))
    except Refusal as refusal:
        shown = refusal.form if isinstance(refusal, EditConflict) else form
        return await _page(jurat, user, await get_agent(jurat, id), shown, error=refusal)
    return redirect(f"/agents/{id}")


async def _page(jurat: Jurat, user: User, latest: AgentVersion, form: Form, **values: Any) -> Response:
    return user.page(
        "agent_edit.html",
        latest=latest,
        form=form,
        unshown=unshown_fields(as_model_agent(latest.definition)),
        experiments=await experiments_to_try(jurat, latest.id),
        **values,
    )
