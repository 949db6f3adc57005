"""What every page has: a signed-in visitor, forms that only Jurat's own pages can send, and strict headers."""

import hmac
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.exceptions import HTTPException

from jurat_api.backend import Backend, log_timeout
from jurat_api.router import LimitedRequest
from jurat_api.web.rendering import render
from jurat_commands import sessions
from jurat_domain.keys import Key, fingerprint
from jurat_domain.refusals import Forbidden, Refusal, Unauthenticated

_TYPED_BYTES = 1_000_000
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Stranger:
    request: Request

    def page(self, template: str, /, error: Refusal | None = None, status: int = 200, **values: Any) -> Response:
        """To refuse a form, show its page again with the error and what was typed."""
        shared = {"key": None, "csrf": "", "path": self.request.url.path, "error": error} | vars(self)
        return HTMLResponse(render(template, **shared | values), error.status if error else status)


@dataclass(frozen=True)
class Visitor(Stranger):
    key: Key
    csrf: str


def see(path: str) -> Response:
    return RedirectResponse(path, 303)


def cookie_name(request: Request) -> str:
    """Browsers share cookies between the ports of a host."""
    return f"jurat-{request.url.port or 'session'}"


async def _visitor(request: Request) -> Stranger:
    visitor: Stranger = request.state.visitor
    return visitor


Visit = Annotated[Visitor, Depends(_visitor)]
OpenVisit = Annotated[Stranger, Depends(_visitor)]


class _OpenRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(raw: Request) -> Response:
            request = LimitedRequest(raw.scope, raw.receive)
            request.state.visitor = Stranger(request)
            try:
                if request.method != "GET" and _is_from_elsewhere(request):
                    raise Forbidden("this form was sent from another site")
                response = await self.admit(request) or await handle(request)
            except (Refusal, RequestValidationError, ValidationError, HTTPException) as error:
                status, refusal = _as_refusal(error)
                response = request.state.visitor.page("error.html", refusal, code=status)
                response.status_code = status
            finally:
                await request.close()
            response.headers.update(HEADERS)
            return response

        return answer

    async def admit(self, request: Request) -> Response | None:
        """What to answer in the page's place."""
        return None


class _SignedInRoute(_OpenRoute):
    async def admit(self, request: Request) -> Response | None:
        jurat: Backend = request.app.state.backend
        token = request.cookies.get(cookie_name(request), "")
        try:
            async with log_timeout():
                key = await sessions.key_of(jurat.log, "session", token, jurat.operator_secret)
        except Unauthenticated:
            if request.method != "GET":
                return await _not_saved(request)
            back = f"{request.url.path}?{request.url.query}".rstrip("?")
            return see(f"/sign-in?{urlencode({'next': back})}")
        request.state.visitor = visitor = Visitor(request, key, fingerprint(f"csrf {token}"))
        if request.method != "GET":
            sent = (await request.form()).get("csrf")
            if not isinstance(sent, str) or not hmac.compare_digest(fingerprint(sent), fingerprint(visitor.csrf)):
                raise Forbidden("this form is out of date: go back, reload the page and send it again")
        return None


async def _not_saved(request: Request) -> Response:
    """Hand back what was typed, unless a stranger could make that costly."""
    small = int(request.headers.get("content-length", _TYPED_BYTES)) < _TYPED_BYTES
    fields = (await request.form()).multi_items() if small else []
    typed = [(name, text) for name, text in fields if isinstance(text, str) and text and name not in ("csrf", "base")]
    back = urlsplit(request.headers.get("referer", "/")).path
    ended = Unauthenticated("Your session has ended, and nothing was saved. Sign in, and send the form again.")
    return Stranger(request).page("sign_in.html", ended, next=back, typed=typed)


def _is_from_elsewhere(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return request.headers.get("origin", f"//{request.url.netloc}").partition("//")[2] != request.url.netloc


def _as_refusal(error: Refusal | RequestValidationError | ValidationError | HTTPException) -> tuple[int, Refusal]:
    if isinstance(error, HTTPException):
        return error.status_code, Refusal(error.detail)
    return (error.status, error) if isinstance(error, Refusal) else (422, Refusal.of(error.errors()))


def page_router(signed_in: bool = True) -> APIRouter:
    return APIRouter(route_class=_SignedInRoute if signed_in else _OpenRoute, include_in_schema=False)
