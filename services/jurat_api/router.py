"""Routes that need a key. A body is read only after that, only up to the limit, and as text that can be stored."""

from collections.abc import AsyncGenerator, Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.routing import APIRoute
from fastapi.security.utils import get_authorization_scheme_param
from starlette.exceptions import HTTPException

from jurat_api.backend import caller
from jurat_api.problems import RESPONSES
from jurat_domain.limits import MAX_BYTES
from jurat_domain.refusals import Unauthenticated
from jurat_domain.text import parse_json

_TOO_LARGE = f"the request is larger than the limit of {MAX_BYTES // 1_000_000} MB"


class LimitedRequest(Request):
    async def stream(self) -> AsyncGenerator[bytes, None]:
        if int(self.headers.get("content-length", 0)) > MAX_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        size = 0
        async for chunk in super().stream():
            if (size := size + len(chunk)) > MAX_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            yield chunk

    def form(self, **_limits: Any) -> Any:
        """A pasted table may be as large as a file."""
        return super().form(max_files=1, max_fields=2000, max_part_size=MAX_BYTES)

    async def json(self) -> Any:
        try:
            return parse_json(await self.body())
        except ValueError as error:
            raise HTTPException(400, f"the body is not JSON: {error}") from None


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def authenticate_first(request: Request) -> Response:
            scheme, secret = get_authorization_scheme_param(request.headers.get("authorization"))
            if scheme.lower() != "bearer" or not secret:
                raise Unauthenticated("send an API key as 'Authorization: Bearer KEY'")
            request.state.key = await request.app.state.backend.authenticate(secret)
            return await handle(LimitedRequest(request.scope, request.receive))

        return authenticate_first


def keyed_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], route_class=_Route, dependencies=[Depends(caller)], responses=RESPONSES)
