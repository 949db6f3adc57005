"""Builds the API's routers, which authenticate a request before they read its body."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Annotated, Any, ClassVar, TypeVar
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from jurat_api.backend import caller
from jurat_api.problems import RESPONSES
from jurat_domain.keys import Role
from jurat_domain.limits import MAX_BYTES
from jurat_domain.pages import PageQuery, ProjectQuery
from jurat_domain.refusals import Unauthenticated, refusing_invalid
from jurat_domain.text import parse_json

M = TypeVar("M", bound=BaseModel)
Handler = Callable[[Request], Coroutine[Any, Any, Response]]
HexId = Annotated[str, Path(pattern="^[0-9a-f]{16}$")]
Paging = Annotated[PageQuery, Query()]

_TOO_LARGE = f"the request is larger than the limit of {MAX_BYTES // 1_000_000} MB"


class LimitedRequest(Request):
    """Refuses a body that is over the size limit, or whose JSON holds text that cannot be stored."""

    max_bytes = MAX_BYTES

    async def stream(self) -> AsyncGenerator[bytes, None]:
        if int(self.headers.get("content-length", 0)) > self.max_bytes:
            raise HTTPException(413, _TOO_LARGE)
        size = 0
        async for chunk in super().stream():
            size += len(chunk)
            if size > self.max_bytes:
                raise HTTPException(413, _TOO_LARGE)
            yield chunk

    def form(self, **_limits: Any) -> Any:
        """Parse the form, allowing a pasted table to be as large as a file."""
        return super().form(max_files=1, max_fields=2000, max_part_size=MAX_BYTES)

    async def json(self) -> Any:
        try:
            return parse_json(await self.body())
        except ValueError as error:
            raise HTTPException(400, f"the body is not JSON: {error}") from None


def _take_project(request: Request) -> str | None:
    """Remove `project` from the query, so that no endpoint has to declare it."""
    if (given := request.query_params.getlist("project")) == []:
        return None
    others = [(name, value) for name, value in request.query_params.multi_items() if name != "project"]
    request.scope["query_string"] = urlencode(others).encode()
    with refusing_invalid():
        return ProjectQuery.model_validate({"project": given[0] if len(given) == 1 else given}).project


class KeyedRoute(APIRoute):
    least_role: ClassVar[Role] = "viewer"
    max_bytes: ClassVar[int] = MAX_BYTES

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def authenticate_first(request: Request) -> Response:
            scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
            if scheme.lower() != "bearer" or not secret:
                raise Unauthenticated("send an API key as 'Authorization: Bearer KEY'")
            request.state.secret = secret
            backend = request.app.state.backend
            request.state.key = key = await backend.authenticate(secret, self.least_role)
            request.state.asked_project = asked = _take_project(request)
            request.state.backend = backend.of(key.choose_project(asked))
            limited = LimitedRequest(request.scope, request.receive)
            limited.max_bytes = self.max_bytes
            return await handle(limited)

        return authenticate_first


def keyed_router(tag: str, route: type[KeyedRoute] = KeyedRoute) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=route, dependencies=[Depends(caller)], responses=RESPONSES)


async def validated_in_thread(model: type[M], body: object) -> M:
    """Validate a body that is marked SkipValidation. FastAPI would hold up all requests while it reads many schemas."""
    with refusing_invalid():
        return await asyncio.to_thread(model.model_validate, body)
