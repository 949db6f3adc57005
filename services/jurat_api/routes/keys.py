"""Manages API keys and sign-in links."""

from typing import Annotated

from fastapi import Body

from jurat_api.backend import Caller, Jurat
from jurat_api.router import HexId, Paging, keyed_router
from jurat_api.web.addresses import with_project
from jurat_commands import keys, sessions
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.keys import Key, KeyRequest, NewKey, Role
from jurat_domain.pages import Page

router = keyed_router("keys")


@router.post("/keys", status_code=201)
async def create_key(jurat: Jurat, key: Caller, request: KeyRequest) -> NewKey:
    return await jurat.write(keys.create(jurat.log, key, request))


@router.get("/keys")
async def list_keys(jurat: Jurat, key: Caller, query: Paging) -> Page[Key]:
    key.require("admin", "list keys")
    return await jurat.queries.keys(query, key.project)


@router.post("/keys/{id}/revoke")
async def revoke_key(jurat: Jurat, key: Caller, id: HexId) -> Key:
    return await jurat.write(keys.revoke(jurat.log, key, id))


@router.post("/keys/{id}/role")
async def set_key_role(jurat: Jurat, key: Caller, id: HexId, role: Annotated[Role, Body(embed=True)]) -> Key:
    return await jurat.write(keys.set_role(jurat.log, key, id, role))


@router.post("/sign-in-links", status_code=201)
async def create_sign_in_link(jurat: Jurat, key: Caller) -> str:
    """Return the path of a link that signs a browser in with this key, once and within an hour.

    It opens the request's project.
    """
    token = await jurat.call(sessions.issue(jurat.log, "link", key, jurat.operator_secret))
    link = f"/sign-in?link={token}"
    project = jurat.queries.project
    return link if project == DEFAULT_PROJECT else f"{link}&next={with_project('/', project)}"
