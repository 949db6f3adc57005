"""Saves and reads agents and experiments."""

import asyncio
from typing import Annotated

from fastapi import Body, Request, Response
from pydantic import SkipValidation

from jurat_api.backend import Caller, Jurat
from jurat_api.router import Paging, keyed_router, validated_in_thread
from jurat_commands import agents, experiments, projects
from jurat_domain.base import Id
from jurat_domain.experiment import ExperimentRevision
from jurat_domain.pages import ExperimentSummary, Page
from jurat_domain.project import Applied, ApplyRequest
from jurat_domain.versions import AgentVersion, Label, Selector
from jurat_formats.project_writer import project_text

router = keyed_router("definitions")

_YAML: object = {"application/yaml": {"schema": {}}}


@router.post("/apply")
async def apply(
    jurat: Jurat, key: Caller, http: Request, body: Annotated[ApplyRequest, SkipValidation, Body()]
) -> Applied:
    """Save agents, experiments and schedules. What has not changed gets no new version or revision.

    A `project` in the query outranks that in the body.
    """
    key.require("editor", "apply a project")
    request = await validated_in_thread(ApplyRequest, body)
    jurat = jurat.of(key.choose_project(http.state.asked_project or request.project))
    if request.launch:
        request.default_judge = request.default_judge or request.launch.default_judge
        request.launch.default_judge = request.launch.default_judge or jurat.settings.judge
    return await jurat.write(projects.apply(jurat.log, key, request, jurat.history))


@router.get("/projects")
async def list_projects(jurat: Jurat, key: Caller) -> Page[str]:
    """Name the projects that the key reaches and that hold an agent or an experiment, in one page."""
    return Page(data=[name for name in await jurat.queries.projects() if key.project in (None, name)])


@router.get("/agents")
async def list_agents(jurat: Jurat, query: Paging) -> Page[AgentVersion]:
    """List the latest version of each agent."""
    return await jurat.queries.agents(query)


@router.get("/agents/{selector}")
async def get_agent(jurat: Jurat, selector: Selector) -> AgentVersion:
    return await jurat.call(agents.select(jurat.log, selector))


@router.get("/agents/{id}/versions")
async def list_versions(jurat: Jurat, id: Id, query: Paging) -> Page[AgentVersion]:
    """List versions, newest first."""
    return await jurat.queries.agent_versions(id, query)


@router.post("/agents/{selector}/labels")
async def label_agent(
    jurat: Jurat, key: Caller, selector: Selector, label: Annotated[Label, Body(embed=True)]
) -> AgentVersion:
    """Move the label to this version."""
    return await jurat.write(agents.label(jurat.log, key, selector, label))


@router.delete("/agents/{id}/labels/{label}")
async def unlabel_agent(jurat: Jurat, key: Caller, id: Id, label: Label) -> AgentVersion:
    """Remove the label, and return the version that had it."""
    return await jurat.write(agents.unlabel(jurat.log, key, id, label))


@router.get("/experiments")
async def list_experiments(jurat: Jurat, query: Paging) -> Page[ExperimentSummary]:
    return await jurat.queries.experiments(query)


@router.get("/experiments/{id}", response_model_exclude_none=True)
async def get_experiment(jurat: Jurat, id: Id) -> ExperimentRevision:
    return await jurat.call(experiments.current(jurat.log, id))


@router.get("/experiments/{id}/export", response_class=Response, responses={200: {"content": _YAML}})
async def export_experiment(jurat: Jurat, id: Id) -> Response:
    """Export the experiment as a project file, with its revision."""
    text = await asyncio.to_thread(project_text, await get_experiment(jurat, id))
    headers = {"Content-Disposition": f'attachment; filename="{id}.yaml"'}
    return Response(text, media_type="application/yaml", headers=headers)
