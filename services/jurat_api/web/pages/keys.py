"""Lists, creates and revokes keys."""

from typing import Annotated

from fastapi import Form, Response

from jurat_api.backend import Jurat
from jurat_api.router import HexId
from jurat_api.routes import keys as api
from jurat_api.web.auth import User, page_router, redirect
from jurat_api.web.forms import parse_form, pick
from jurat_domain.base import DEFAULT_PROJECT
from jurat_domain.keys import KeyRequest, Role
from jurat_domain.pages import PageQuery
from jurat_domain.refusals import Refusal

router = page_router()

Sure = Annotated[bool, Form()]


def _blank(user: User) -> dict[str, str]:
    """Offer a key for the open project alone, unless that is the default one."""
    return {"project": "" if user.project == DEFAULT_PROJECT else user.project}


@router.get("/keys")
async def list_keys(jurat: Jurat, user: User, cursor: str | None = None) -> Response:
    page = await api.list_keys(jurat, user.key, PageQuery(cursor=cursor))
    return user.page("keys.html", page=page, typed=_blank(user), created=None)


@router.post("/keys")
async def create(jurat: Jurat, user: User) -> Response:
    # List first: a failure after creating the key would lose its secret.
    page = await api.list_keys(jurat, user.key, PageQuery())
    typed = pick(await user.request.form(), "name", "role", "project")
    try:
        created = await api.create_key(jurat, user.key, parse_form(KeyRequest, typed))
    except Refusal as refusal:
        return user.page("keys.html", refusal, page=page, typed=typed, created=None)
    page.data.append(created)
    return user.page("keys.html", status=201, page=page, typed=_blank(user), created=created)


@router.post("/keys/{id}/role")
async def set_role(jurat: Jurat, user: User, id: HexId, role: Annotated[Role, Form()], sure: Sure = False) -> Response:
    demotes_own = id == user.key.id and role != "admin"
    if demotes_own and not sure:
        return _warning(user, role)
    changed = await api.set_key_role(jurat, user.key, id, role)
    if not demotes_own:
        return redirect("/keys")
    if not changed.may("viewer"):
        return redirect("/sign-in?lost=tracer")
    return user.page("keys_own.html", key=changed, role=role, is_done=True)


@router.post("/keys/{id}/revoke")
async def revoke(jurat: Jurat, user: User, id: HexId, sure: Sure = False) -> Response:
    is_own = id == user.key.id
    if is_own and not sure:
        return _warning(user, None)
    await api.revoke_key(jurat, user.key, id)
    return redirect("/sign-in?lost=revoked" if is_own else "/keys")


def _warning(user: User, role: Role | None) -> Response:
    """Ask before an admin gives their own key this role, or with None revokes it. They cannot undo either."""
    user.key.require("admin", "change a key")
    return user.page("keys_own.html", role=role, is_done=False)
