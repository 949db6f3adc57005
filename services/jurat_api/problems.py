"""Turns every error into RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException

from jurat_api.web.addresses import links_with_project, project_in
from jurat_api.web.rendering import render
from jurat_domain.refusals import Problem, Refusal

MEDIA_TYPE = "application/problem+json"
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}

_CONTENT = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"description": "Refused. Nothing was changed.", "content": _CONTENT},
    "500": {"description": "Jurat failed.", "content": _CONTENT},
    "503": {"description": "Try again.", "content": _CONTENT},
}


def problem(status: int, detail: str, headers: Any = None) -> Response:
    return _response(Problem(title=HTTPStatus(status).phrase, status=status, detail=detail), headers)


def _response(body: Problem, headers: Any = None) -> Response:
    return Response(body.model_dump_json(), body.status, headers or HEADERS.get(body.status), MEDIA_TYPE)


def answer_with_problems(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(_request: Request, refusal: Refusal) -> Response:
        return _response(Problem.of(refusal))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        return await refused(request, Refusal.of([{**e, "loc": e["loc"][1:]} for e in error.errors()]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith("/v1/"):
            page = render("error.html", key=None, error=None, status=error.status_code)
            return HTMLResponse(links_with_project(page, project_in(request.url.path)), error.status_code)
        return problem(error.status_code, error.detail, headers=error.headers)

    @app.exception_handler(Exception)
    async def broken(_request: Request, _error: Exception) -> Response:
        return problem(500, "Jurat failed to answer. Its log has the cause.")
