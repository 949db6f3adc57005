"""Signs a browser in and out."""

import re
from collections.abc import Awaitable
from typing import Annotated

from fastapi import Form, Response

from jurat_api.backend import Jurat
from jurat_api.web.addresses import with_project
from jurat_api.web.auth import AnyUser, cookie_name, page_router, redirect
from jurat_commands import sessions
from jurat_domain.keys import Key
from jurat_domain.refusals import Unauthenticated

router = page_router(signed_in=False)


@router.get("/sign-in")
async def sign_in_page(jurat: Jurat, user: AnyUser, next: str = "/", link: str | None = None) -> Response:
    if link is None:
        return user.page("sign_in.html", next=next)
    await jurat.call(jurat.integrity.require_whole())
    return await _start_session(jurat, user, sessions.key_of(jurat.log, "link", link, jurat.operator_secret), next)


@router.post("/sign-in")
async def sign_in(
    jurat: Jurat, user: AnyUser, key: Annotated[str, Form()], next: Annotated[str, Form()] = "/"
) -> Response:
    return await _start_session(jurat, user, jurat.authenticate(key.strip()), next)


@router.post("/sign-out")
async def sign_out(jurat: Jurat, user: AnyUser) -> Response:
    await jurat.call(sessions.end(jurat.log, user.request.cookies.get(cookie_name(user.request), "")))
    response = redirect("/sign-in")
    response.delete_cookie(cookie_name(user.request))
    return response


async def _start_session(jurat: Jurat, user: AnyUser, key_lookup: Awaitable[Key], next: str) -> Response:
    try:
        key = await jurat.call(key_lookup)
    except Unauthenticated as refusal:
        return user.page("sign_in.html", refusal, next=next)
    token = await jurat.call(sessions.issue(jurat.log, "session", key, jurat.operator_secret))
    is_local = re.fullmatch(r"/(\w[^\s\\]*)?", next)
    response = redirect(with_project(next if is_local else "/", key.project))
    request = user.request
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    max_age = int(sessions.LIFETIME["session"].total_seconds())
    response.set_cookie(cookie_name(request), token, max_age, secure=secure, httponly=True, samesite="lax")
    return response
