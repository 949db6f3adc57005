"""Builds the routers of pages, which check the session and the CSRF token, choose the project and set headers."""

import asyncio
import hmac
import secrets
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
from jurat_api.web import answers
from jurat_api.web.addresses import links_with_project, project_in, with_project, without_project
from jurat_api.web.rendering import render
from jurat_api.web.submissions import Submission, submission_id
from jurat_commands import sessions
from jurat_domain.keys import Key, fingerprint
from jurat_domain.refusals import Forbidden, NotFound, Refusal, Unauthenticated, Unavailable

_MAX_ECHO_BYTES = 1_000_000
_NOT_TYPED = ("csrf", "once", "base", "kept_content")
_PROJECT_LIST_SECONDS = 1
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
    linked_project: str | None
    """The project to put into links and redirects. With None, they stay plain."""

    def page(self, template: str, /, error: Refusal | None = None, status: int = 0, **values: Any) -> Response:
        status = status or (error.status if error else 200)
        path = without_project(self.request.url.path)
        shared = {"key": None, "path": path, "error": error, "status": status} | vars(self)
        shared |= {"once": secrets.token_hex(16), "is_answer": self.request.method == "POST"}
        html = render(template, **shared | values)
        return HTMLResponse(links_with_project(html, self.linked_project), status)


@dataclass(frozen=True)
class SignedInUser(AnonymousUser):
    key: Key
    csrf: str
    project: str
    other_projects: list[str]
    """Those that the key reaches, and that hold an agent or an experiment."""


def redirect(path: str) -> Response:
    return RedirectResponse(path, 303)


def cookie_name(request: Request) -> str:
    """Name the cookie after the port, since browsers share cookies between the ports of a host."""
    return f"jurat-{request.url.port or 'session'}"


def session_token(request: Request) -> str:
    return request.cookies.get(cookie_name(request), "")


async def _user(request: Request) -> Any:
    return request.state.user


User = Annotated[SignedInUser, Depends(_user)]
AnyUser = Annotated[AnonymousUser, Depends(_user)]


class _OpenRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def check_and_respond(request: Request) -> Response:
            if request.path_params.get("project") != project_in(request.url.path):
                raise NotFound("this address does not name a project")
            if request.method != "GET" and _is_cross_site(request):
                raise Forbidden("this form was sent from another site")
            return await self.respond(request, handle)

        async def answer(raw: Request) -> Response:
            request = LimitedRequest(raw.scope, raw.receive)
            request.state.user = AnonymousUser(request, project_in(request.url.path))
            request.state.typed = []
            try:
                response = await _or_error_page(request, check_and_respond)
            finally:
                await request.close()
            response.headers.update(_HEADERS)
            if location := response.headers.get("location"):
                response.headers["location"] = with_project(location, request.state.user.linked_project)
            return response

        return answer

    async def respond(self, request: Request, handle: Handler) -> Response:
        return await handle(request)


class _SignedInRoute(_OpenRoute):
    async def respond(self, request: Request, handle: Handler) -> Response:
        jurat: Backend = request.app.state.backend
        await jurat.call(jurat.integrity.require_whole())
        token = session_token(request)
        try:
            key = await jurat.call(sessions.key_of(jurat.log, "session", token, jurat.operator_secret))
        except Unauthenticated:
            if request.method != "GET":
                return await _session_ended(jurat, request)
            back = f"{request.url.path}?{request.url.query}".rstrip("?")
            return redirect(f"/sign-in?{urlencode({'next': back})}")
        asked = project_in(request.url.path)
        # Set the user before refusing another project, so that the error page leads to the key's own.
        request.state.user = user = await _signed_in(jurat, request, key, token, key.project or asked)
        request.state.backend = jurat.of(key.choose_project(asked))
        if request.method != "GET":
            return await _handle_form(jurat, request, user, handle)
        if id := request.query_params.get(answers.PARAMETER):
            return answers.show(request, id, await Submission(jurat, token, id).answer())
        return await handle(request)


async def _handle_form(jurat: Backend, request: Request, user: SignedInUser, handle: Handler) -> Response:
    request.state.typed = await _typed(request)
    sent = (await request.form()).get("csrf")
    if not isinstance(sent, str) or not hmac.compare_digest(fingerprint(sent), fingerprint(user.csrf)):
        raise Forbidden("this form is out of date: go back, reload the page and send it again")
    if (id := await submission_id(request)) is None:
        return await handle(request)
    submission = Submission(jurat, session_token(request), id)
    answer, is_stored = await submission.handle_once(lambda: _or_error_page(request, handle))
    return answers.respond(request, id, answer, is_stored)


async def _or_error_page(request: Request, handle: Handler) -> Response:
    """Show a refusal that the page itself does not, together with what was typed."""
    try:
        return await handle(request)
    except Refusal as error:
        refusal, status = error, error.status
    except (RequestValidationError, ValidationError) as error:
        refusal, status = Refusal.of(error.errors()), Refusal.status
    except HTTPException as error:
        refusal, status = Refusal(error.detail), error.status_code
    user: AnonymousUser = request.state.user
    return user.page("error.html", refusal, status, typed=request.state.typed)


async def _typed(request: Request) -> list[tuple[str, str]]:
    fields = (await request.form()).multi_items()
    return [(name, text) for name, text in fields if isinstance(text, str) and text and name not in _NOT_TYPED]


async def _signed_in(jurat: Backend, request: Request, key: Key, token: str, linked: str | None) -> SignedInUser:
    project = key.choose_project(linked)
    reached = [] if key.project else await _projects(jurat)
    others = [name for name in reached if name != project]
    return SignedInUser(request, linked, key, fingerprint(f"csrf {token}"), project, others)


async def _projects(jurat: Backend) -> list[str]:
    """Name the projects, or none while Postgres is down, since the pages that read only the log still work then."""
    try:
        async with asyncio.timeout(_PROJECT_LIST_SECONDS):
            return await jurat.queries.projects()
    except (Unavailable, TimeoutError):
        return []


async def _session_ended(jurat: Backend, request: Request) -> Response:
    """Show the sign-in page with the unsaved text. Skip a large form, since the sender is not signed in."""
    small = int(request.headers.get("content-length", _MAX_ECHO_BYTES)) < _MAX_ECHO_BYTES
    typed = await _typed(request) if small else []
    if small and (id := await submission_id(request)):
        # The first half of a double click may be what ended the session, by revoking its key.
        submission = Submission(jurat, session_token(request), id)
        if await submission.was_sent() and "location" in (answer := await submission.repeated()).headers:
            return answers.respond(request, id, answer, is_stored=True)
    project = project_in(request.url.path)
    back = with_project(urlsplit(request.headers.get("referer", "/")).path, project)
    ended = Unauthenticated("Your session has ended, and nothing was saved. Sign in, and send the form again.")
    return AnonymousUser(request, project).page("sign_in.html", ended, next=back, typed=typed)


def _is_cross_site(request: Request) -> bool:
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    return request.headers.get("origin", f"//{request.url.netloc}").partition("//")[2] != request.url.netloc


def page_router(signed_in: bool = True) -> APIRouter:
    return APIRouter(route_class=_SignedInRoute if signed_in else _OpenRoute, include_in_schema=False)
