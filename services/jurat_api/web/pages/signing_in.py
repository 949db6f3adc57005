import re
from typing import Annotated

from fastapi import Form, Response

from jurat_api.backend import Backend, Jurat, log_timeout
from jurat_api.web.visit import OpenVisit, Stranger, cookie_name, page_router, see
from jurat_commands import sessions
from jurat_domain.keys import Key
from jurat_domain.refusals import Unauthenticated

router = page_router(signed_in=False)


@router.get("/sign-in")
async def sign_in_page(jurat: Jurat, visit: OpenVisit, next: str = "/", link: str | None = None) -> Response:
    if link is None:
        return visit.page("sign_in.html", next=next)
    try:
        async with log_timeout():
            return await _enter(
                jurat, visit, await sessions.key_of(jurat.log, "link", link, jurat.operator_secret), next
            )
    except Unauthenticated as refusal:
        return visit.page("sign_in.html", refusal, next=next)


@router.post("/sign-in")
async def sign_in(
    jurat: Jurat, visit: OpenVisit, key: Annotated[str, Form()], next: Annotated[str, Form()] = "/"
) -> Response:
    try:
        return await _enter(jurat, visit, await jurat.authenticate(key.strip()), next)
    except Unauthenticated as refusal:
        return visit.page("sign_in.html", refusal, next=next)


@router.post("/sign-out")
async def sign_out(jurat: Jurat, visit: OpenVisit) -> Response:
    async with log_timeout():
        await sessions.end(jurat.log, visit.request.cookies.get(cookie_name(visit.request), ""))
    response = see("/sign-in")
    response.delete_cookie(cookie_name(visit.request))
    return response


async def _enter(jurat: Backend, visit: Stranger, key: Key, then: str) -> Response:
    async with log_timeout():
        token = await sessions.issue(jurat.log, "session", key, jurat.operator_secret)
    response = see(then if re.fullmatch(r"/(\w[^\s\\]*)?", then) else "/")
    request = visit.request
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    life = int(sessions.LIFE["session"].total_seconds())
    response.set_cookie(cookie_name(request), token, life, secure=secure, httponly=True, samesite="lax")
    return response
