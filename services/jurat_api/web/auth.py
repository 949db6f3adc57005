"""Builds the routers of pages, which check the session and the CSRF token and set security headers."""

import hmac
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from jurat_api.backend import Backend
from jurat_api.router import Handler, LimitedRequest
from jurat_api.web.rendering import render
from jurat_commands import sessions
from jurat_domain.keys import Key, fingerprint
from jurat_domain.refusals import Forbidden, Refusal, Unauthenticated

_MAX_ECHO_BYTES = 1_000_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class AnonymousUser:
    request: Request

    def page(self, template: str, /, error: Refusal | None = None, status: int = 0, **values: Any) -> Response:
        status = status or (error.status if error else 200)
        shared = {"key": None, "path": self.request.url.path, "error": error, "status": status} | vars(self)
        return HTMLResponse(render(template, **shared | values), status)


@dataclass(frozen=True)
class SignedInUser(AnonymousUser):
    key: Key
    csrf: str


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def cookie_name(request: Request) -> str:
    """Name the cookie after the port, since browsers share cookies between the ports of a host."""
    return f"jurat-{request.url.port or 'session'}"


async def _user(request: Request) -> Any:
    return request.state.user


User = Annotated[SignedInUser, Depends(_user)]
AnyUser = Annotated[AnonymousUser, Depends(_user)]


class _OpenRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def answer(raw: Request) -> Response:
            request = LimitedRequest(raw.scope, raw.receive)
            request.state.user = AnonymousUser(request)
            try:
                if request.method != "GET" and _is_cross_site(request):
                    raise Forbidden("this form was sent from another site")
                response = await self.respond(request, handle)
            except Refusal as refusal:
                response = request.state.user.page("error.html", refusal)
            except (RequestValidationError, ValidationError) as error:
                response = request.state.user.page("error.html", Refusal.of(error.errors()))
            except HTTPException as error:
                response = request.state.user.page("error.html", Refusal(error.detail), error.status_code)
            finally:
                await request.close()
            response.headers.update(_HEADERS)
            return response

        return answer

    async def respond(self, request: Request, handle: Handler) -> Response:
        return await handle(request)


class _SignedInRoute(_OpenRoute):
    async def respond(self, request: Request, handle: Handler) -> Response:
        jurat: Backend = request.app.state.backend
        token = request.cookies.get(cookie_name(request), "")
        try:
            key = await jurat.call(sessions.key_of(jurat.log, "session", token, jurat.operator_secret))
        except Unauthenticated:
            if request.method != "GET":
                return await _session_ended(request)
            back = f"{request.url.path}?{request.url.query}".rstrip("?")
            return redirect(f"/sign-in?{urlencode({'next': back})}")
        request.state.user = user = SignedInUser(request, key, fingerprint(f"csrf {token}"))
        if request.method != "GET":
            sent = (await request.form()).get("csrf")
            if not isinstance(sent, str) or not hmac.compare_digest(fingerprint(sent), fingerprint(user.csrf)):
                raise Forbidden("this form is out of date: go back, reload the page and send it again")
        return await handle(request)


async def _session_ended(request: Request) -> Response:
    """Show the sign-in page with the unsaved text. Skip a large form, since the sender is not signed in."""
    small = int(request.headers.get("content-length", _MAX_ECHO_BYTES)) < _MAX_ECHO_BYTES
    fields = (await request.form()).multi_items() if small else []
    typed = [(name, text) for name, text in fields if isinstance(text, str) and text and name not in ("csrf", "base")]
    back = urlsplit(request.headers.get("referer", "/")).path
    ended = Unauthenticated("Your session has ended, and nothing was saved. Sign in, and send the form again.")
    return AnonymousUser(request).page("sign_in.html", ended, next=back, typed=typed)


def _is_cross_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return request.headers.get("origin", f"//{request.url.netloc}").partition("//")[2] != request.url.netloc


def page_router(signed_in: bool = True) -> APIRouter:
    return APIRouter(route_class=_SignedInRoute if signed_in else _OpenRoute, include_in_schema=False)
