"""Signs a browser in and out."""

from collections.abc import Awaitable
from typing import Annotated, Literal

from fastapi import Form, Response

from jurat_api.backend import Jurat
from jurat_api.web.addresses import is_local, with_project
from jurat_api.web.auth import AnyUser, cookie_name, page_router, redirect, session_token
from jurat_commands import sessions
from jurat_domain.keys import Key
from jurat_domain.refusals import Unauthenticated

router = page_router(signed_in=False)


@router.get("/sign-in")
async def sign_in_page(
    jurat: Jurat,
    user: AnyUser,
    next: str = "/",
    link: str | None = None,
    lost: Literal["revoked", "tracer"] | None = None,
) -> Response:
    """`lost` says what the user has just done to their own key."""
    if link is None:
        return user.page("sign_in.html", next=next, lost=lost)
    await jurat.call(jurat.integrity.require_whole())
    return await _start_session(jurat, user, sessions.key_of(jurat.log, "link", link, jurat.operator_secret), next)


@router.post("/sign-in")
async def sign_in(
    jurat: Jurat, user: AnyUser, key: Annotated[str, Form()], next: Annotated[str, Form()] = "/"
) -> Response:
    return await _start_session(jurat, user, jurat.authenticate(key.strip()), next)


@router.post("/sign-out")
async def sign_out(jurat: Jurat, user: AnyUser) -> Response:
    await jurat.call(sessions.end(jurat.log, session_token(user.request)))
    response = redirect("/sign-in")
    response.delete_cookie(cookie_name(user.request))
    return response


async def _start_session(jurat: Jurat, user: AnyUser, key_lookup: Awaitable[Key], next: str) -> Response:
    try:
        key = await jurat.call(key_lookup)
    except Unauthenticated as refusal:
        return user.page("sign_in.html", refusal, next=next)
    token = await jurat.call(sessions.issue(jurat.log, "session", key, jurat.operator_secret))
    if earlier := session_token(user.request):
        # The new cookie replaces this one, so signing out could not end it later.
        await jurat.call(sessions.end(jurat.log, earlier))
    response = redirect(with_project(next if is_local(next) else "/", key.project))
    request = user.request
    # Behind several proxies, the header lists a scheme for each, and the browser's comes first.
    forwarded = request.headers.get("x-forwarded-proto", "").partition(",")[0].strip().lower()
    secure = "https" in (request.url.scheme, forwarded)
    max_age = int(sessions.LIFETIME["session"].total_seconds())
    response.set_cookie(cookie_name(request), token, max_age, secure=secure, httponly=True, samesite="lax")
    return response
