from typing import Annotated

from fastapi import Form, Response

from jurat_api.backend import Jurat
from jurat_api.routes import keys as api
from jurat_api.web.filled import filled
from jurat_api.web.visit import Visit, page_router, see
from jurat_domain.keys import KeyRequest, Role
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Refusal

router = page_router()


@router.get("/keys")
async def list_keys(jurat: Jurat, visit: Visit, cursor: str | None = None) -> Response:
    page = await api.list_keys(jurat, visit.key, PageQuery(cursor=cursor))
    return visit.page("keys.html", page=page, typed={}, made=None)


@router.post("/keys")
async def create(
    jurat: Jurat, visit: Visit, name: Annotated[str, Form()] = "", role: Annotated[str, Form()] = ""
) -> Response:
    # Read first: once the key is made, nothing may keep it from being shown.
    page = await api.list_keys(jurat, visit.key, PageQuery())
    typed = {"name": name, "role": role}
    try:
        made = await api.create_key(jurat, visit.key, filled(KeyRequest, typed))
    except Refusal as refusal:
        return visit.page("keys.html", refusal, page=page, typed=typed, made=None)
    page.data.append(made)
    return visit.page("keys.html", status=201, page=page, typed={}, made=made)


@router.post("/keys/{id}/role")
async def set_role(jurat: Jurat, visit: Visit, id: api.KeyId, role: Annotated[Role, Form()]) -> Response:
    await api.set_key_role(jurat, visit.key, id, role)
    return see("/keys")


@router.post("/keys/{id}/revoke")
async def revoke(jurat: Jurat, visit: Visit, id: api.KeyId) -> Response:
    await api.revoke_key(jurat, visit.key, id)
    return see("/keys")
