from typing import Annotated

from fastapi import Body, Path, Query

from jurat_api.backend import Caller, Jurat
from jurat_api.router import keyed_router
from jurat_commands import keys
from jurat_domain.keys import Key, KeyRequest, NewKey, Role
from jurat_domain.pages import Page, PageQuery

router = keyed_router("keys")

KeyId = Annotated[str, Path(pattern="^[0-9a-f]{16}$")]


@router.post("/keys", status_code=201)
async def create_key(jurat: Jurat, key: Caller, request: KeyRequest) -> NewKey:
    return await jurat.write(keys.create(jurat.log, key, request))


@router.get("/keys")
async def list_keys(jurat: Jurat, key: Caller, query: Annotated[PageQuery, Query()]) -> Page[Key]:
    key.require("admin", "list keys")
    return await jurat.queries.keys(query)


@router.post("/keys/{id}/revoke")
async def revoke_key(jurat: Jurat, key: Caller, id: KeyId) -> Key:
    return await jurat.write(keys.revoke(jurat.log, key, id))


@router.post("/keys/{id}/role")
async def set_key_role(jurat: Jurat, key: Caller, id: KeyId, role: Annotated[Role, Body(embed=True)]) -> Key:
    return await jurat.write(keys.set_role(jurat.log, key, id, role))
